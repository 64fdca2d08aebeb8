package netconn_test

import (
	"io"
	"runtime"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestConnectionsShareWhatMakesProgress(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	footprint := func() (files, goroutines, bytes int) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return openFiles(), runtime.NumGoroutine(), int(stats.HeapAlloc)
	}
	l := listen(t, nil, "shm://")
	connect := func() {
		client := dial(t, nil, l.Addr().String())
		server := keep(t, expect.Value(l.Accept())(t))
		expect.Value(client.Write([]byte{1}))(t)
		expect.Value(io.ReadFull(server, make([]byte, 1)))(t)
	}
	connect()
	const ends = 200
	files, goroutines, bytes := footprint()
	for range ends / 2 {
		connect()
	}
	moreFiles, moreGoroutines, moreBytes := footprint()
	files, goroutines, bytes = moreFiles-files, moreGoroutines-goroutines, (moreBytes-bytes)/ends
	if t.Logf("%d bytes for each", bytes); files > ends || goroutines > 0 || bytes > 32<<10 {
		t.Errorf("%d ends take %d descriptors and %d goroutines, and %d bytes each", ends, files, goroutines, bytes)
	}
}
