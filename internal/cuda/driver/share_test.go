//go:build linux && (amd64 || arm64) && !portable

package driver

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/cuda/standin"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

var served = bytes.Repeat([]byte("thirteen byte"), 1000)

// serveAllocation prints the handle of one that holds served.
func serveAllocation() {
	devices, err := Devices()
	if err != nil {
		panic(err)
	}
	d := devices[0]
	addr, allocating := d.Alloc(len(served))
	whole, locating := d.Allocation(addr)
	h, exporting := d.Export(whole)
	if err := cmp.Or(allocating, locating, exporting, d.Write(addr, served)); err != nil {
		panic(err)
	}
	fmt.Printf("%x\n", h)
	select {}
}

func TestAnotherProcessesMemory(t *testing.T) {
	d := gpu(t)
	cmd := child.Self(t, "serve")
	cmd.Env = append(cmd.Env, standin.Env(t)...)
	h := memory.Handle(expect.Value(hex.DecodeString(child.Serve(t, cmd)))(t))
	q, to := newQueue(t, d), alloc(t, d, len(served))
	expect.OK(t, d.Write(to, make([]byte, len(served))))
	before := standin.Held(t)

	first, second := expect.Value(d.Open(&h))(t), expect.Value(d.Open(&h))(t)
	d.Close(first)
	expect.OK(t, q.Start(memory.Across, one(to, second, len(served))))
	expect.OK(t, q.Wait())
	d.Close(second)
	holds(t, d, to, served)
	if after := standin.Held(t); after != before {
		t.Errorf("%d things are held, and %d were", after, before)
	}
}

func TestHandlesThatDoNotOpen(t *testing.T) {
	d := gpu(t)
	own := expect.Value(d.Export(expect.Value(d.Allocation(alloc(t, d, 100)))(t)))(t)
	for name, h := range map[string]memory.Handle{"own": own, "empty": {}} {
		if _, err := d.Open(&h); err == nil {
			t.Errorf("the %s handle has opened", name)
		}
	}
}

// expose returns the dmabuf of size bytes at addr, or nil.
func expose(t *testing.T, d *Device, addr uintptr, size int) (*os.File, int64) {
	t.Helper()
	fd, offset, err := d.Expose(addr, size)
	expect.OK(t, err)
	if fd < 0 {
		return nil, 0
	}
	file := os.NewFile(uintptr(fd), "dmabuf")
	t.Cleanup(func() { expect.OK(t, file.Close()) })
	if expect.Value(unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0))(t)&unix.FD_CLOEXEC == 0 {
		t.Error("child processes would inherit the dmabuf")
	}
	return file, int64(offset)
}

func TestExpose(t *testing.T) {
	d := gpu(t)
	addr, want := alloc(t, d, 2<<20), random(2<<20)
	expect.OK(t, d.Write(addr, want))
	const start, size = 70_001, 9000
	before := standin.Calls(t, "cuPointerSetAttribute")
	file, offset := expose(t, d, addr+start, size)
	if standin.Real() {
		t.Logf("a dmabuf is offered: %v, and was made: %v", d.dmabuf, file != nil)
		return
	}
	if (file == nil) != lacks("dmabuf") || standin.Calls(t, "cuPointerSetAttribute") != before+1 {
		t.Fatal("the memory is not ready for a card")
	}
	if file == nil {
		return
	}
	got := make([]byte, size)
	expect.Value(file.Seek(offset, io.SeekCurrent))(t)
	if expect.Value(io.ReadFull(file, got))(t); !bytes.Equal(got, want[start:][:size]) {
		t.Error("the dmabuf has other bytes at the offset")
	}
	standin.Fail(t, "cuMemGetHandleForAddressRange", int(notSupported))
	if file, _ := expose(t, d, addr, size); file != nil {
		t.Error("a refused dmabuf was returned")
	}
}
