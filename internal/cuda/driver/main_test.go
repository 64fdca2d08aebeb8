//go:build linux && (amd64 || arm64) && !portable

package driver

import (
	"bytes"
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft-fabric/weft/internal/cuda/standin"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestMain(m *testing.M) {
	child.Main(func([]string) { serveAllocation() })
	m.Run()
}

func gpu(t testing.TB) *Device {
	t.Helper()
	standin.Load(t)
	return expect.Value(Devices())(t)[0]
}

func alloc(t testing.TB, d *Device, size int) uintptr {
	t.Helper()
	addr := expect.Value(d.Alloc(size))(t)
	t.Cleanup(func() { expect.OK(t, d.Free(addr, size)) })
	return addr
}

func pinned(t testing.TB, d *Device, size int) ([]byte, uintptr) {
	t.Helper()
	b := expect.Value(d.AllocHost(size))(t)
	t.Cleanup(func() { d.FreeHost(b) })
	return b, uintptr(unsafe.Pointer(&b[0]))
}

func newQueue(t testing.TB, d *Device) *queue {
	t.Helper()
	q := expect.Value(d.newQueue())(t)
	t.Cleanup(q.Close)
	return q
}

func random(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}

func holds(t testing.TB, d *Device, addr uintptr, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	expect.OK(t, d.Read(got, addr))
	if !bytes.Equal(got, want) {
		t.Errorf("the %d bytes at %#x are wrong", len(want), addr)
	}
}

func names(t testing.TB, err error, code errno.Code, text string) {
	t.Helper()
	expect.Error(t, err, code)
	if !strings.Contains(err.Error(), text) {
		t.Errorf("%q lacks %q", err, text)
	}
}

// other returns a function that a program's own binding would call.
func other(t testing.TB, name string) *function {
	t.Helper()
	f := &function{name, symbol(expect.Value(openLibrary())(t), name)}
	if f.address == 0 {
		t.Fatalf("the driver lacks %s", name)
	}
	return f
}

func one(to, from uintptr, size int) []memory.Copy {
	return []memory.Copy{{To: to, From: from, Len: size}}
}

func lacks(what string) bool { return strings.Contains(os.Getenv("WEFT_STANDIN_LACKS"), what) }
