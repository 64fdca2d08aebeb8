package suite

import (
	"bytes"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
)

// A record keeps what any goroutine writes to it.
type record struct {
	mu   sync.Mutex
	text []byte
}

func (r *record) Write(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text = append(r.text, b...)
	return len(b), nil
}

func (r *record) bytes() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.text)
}

func (r *record) has(b []byte) bool { return bytes.Contains(r.bytes(), b) }

// logger logs to r at every level.
func (r *record) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// lines counts those that have all the words.
func (r *record) lines(words ...string) (n int) {
	for line := range strings.Lines(string(r.bytes())) {
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) }) {
			n++
		}
	}
	return n
}

func (r *record) awaitLine(t testing.TB, words ...string) {
	t.Helper()
	eventually(t, "the log has "+strings.Join(words, " "), func() bool { return r.lines(words...) > 0 })
}

// A relay passes one connection on to a listener, and records it.
type relay struct {
	addr     weft.Address
	up, down record // from the dialer, and to it
}

func newRelay(t testing.TB, to weft.Address) *relay {
	t.Helper()
	target, _ := to.AddrPort()
	l := must(net.ListenTCP("tcp", &net.TCPAddr{IP: target.Addr().AsSlice()}))(t)
	far := must(net.Dial("tcp", target.String()))(t)
	r := &relay{addr: parse(t, to.Provider()+"://"+l.Addr().String())}
	var wg sync.WaitGroup
	pass := func(dst, src net.Conn, seen *record) {
		_, _ = io.Copy(dst, io.TeeReader(src, seen)) // either end may be closed first
		_ = dst.Close()
	}
	wg.Go(func() {
		if near, err := l.Accept(); err == nil {
			wg.Go(func() { pass(far, near, &r.up) })
			pass(near, far, &r.down)
		}
	})
	t.Cleanup(func() {
		_, _ = l.Close(), far.Close()
		wg.Wait()
	})
	return r
}
