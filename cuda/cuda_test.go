//go:build linux && (amd64 || arm64) && !portable

package cuda_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cuda"
	"github.com/weft-fabric/weft/internal/cuda/standin"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestMain(m *testing.M) {
	child.Main(func([]string) {
		_, listing := cuda.Devices()
		_, allocating := cuda.Alloc(0, 1)
		_, finding := weft.DeviceBufferAt(4096, 1)
		for name, want := range map[string]error{"library": cuda.ErrNoLibrary, "driver": cuda.ErrNoDriver, "device": cuda.ErrNoDevice} {
			if errors.Is(listing, want) && errors.Is(allocating, want) && errors.Is(finding, want) {
				fmt.Printf("[%s] ", name)
			}
		}
		fmt.Println(listing)
	})
	m.Run()
}

func alloc(t *testing.T, device, size int) weft.DeviceBuffer {
	t.Helper()
	standin.Load(t)
	b := expect.Value(cuda.Alloc(device, size))(t)
	t.Cleanup(func() { expect.OK(t, cuda.Free(b)) })
	return b
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	standin.Only(t)
	// The loader stops at a file that is no library, so a real one further on is not found.
	broken := t.TempDir()
	expect.OK(t, os.WriteFile(filepath.Join(broken, "libcuda.so.1"), nil, 0o644))
	for _, c := range []struct{ setting, kind, text string }{
		{"LD_LIBRARY_PATH=" + broken, "[library]", "libcuda.so.1 is missing"},
		{"WEFT_STANDIN_LACKS=driver", "[driver]", "cuInit: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
		{"WEFT_STANDIN_VERSION=10020", "[driver]", "CUDA 10.2"},
		{"WEFT_STANDIN_FAIL=cuDeviceGetCount:999", "[driver]", "cuDeviceGetCount: CUDA_ERROR_UNKNOWN"},
		{"WEFT_STANDIN_LACKS=device", "[device]", "no CUDA device"},
	} {
		cmd := child.Self(t, "list")
		cmd.Env = append(append(cmd.Env, standin.Env(t)...), c.setting)
		out := string(expect.Value(cmd.Output())(t))
		if !strings.HasPrefix(out, c.kind) || strings.Count(out, "[") != 1 || !strings.Contains(out, c.text) {
			t.Errorf("with %s: %s", c.setting, out)
		}
	}
}

func TestBytesPassThroughEveryDevice(t *testing.T) {
	standin.Load(t)
	want, got := make([]byte, 100_003), make([]byte, 100_003)
	rand.Read(want)
	last := alloc(t, 0, len(want))
	expect.OK(t, cuda.CopyToDevice(last, want))
	for i, d := range expect.Value(cuda.Devices())(t) {
		if d.Index != i || d.Name == "" || d.Memory < 1<<20 {
			t.Errorf("device %d is %+v", i, d)
		}
		next := alloc(t, i, len(want)+7).Slice(7, len(want)+7)
		if found := expect.Value(weft.DeviceBufferAt(next.Addr(), next.Len()))(t); found != next {
			t.Errorf("found %v, want %v", found, next)
		}
		expect.OK(t, cuda.Copy(next, last))
		last = next
	}
	expect.OK(t, cuda.CopyToHost(got, last))
	if !bytes.Equal(got, want) {
		t.Error("the bytes have changed")
	}
}

func TestManyGoroutinesCopy(t *testing.T) {
	const goroutines, size = 24, 64
	b := alloc(t, 0, goroutines*size)
	var wg sync.WaitGroup
	for g := range goroutines {
		wg.Go(func() {
			mine := b.Slice(g*size, (g+1)*size)
			for range 50 {
				var want, got [size]byte
				rand.Read(want[:])
				err := cuda.CopyToDevice(mine, want[:])
				runtime.Gosched()
				if err = errors.Join(err, cuda.CopyToHost(got[:], mine)); err != nil || got != want {
					t.Errorf("got %x, want %x: %v", got, want, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestMistakesAreRefused(t *testing.T) {
	b, host := alloc(t, 0, 100), make([]byte, 1<<20)
	failure := func(_ weft.DeviceBuffer, err error) error { return err }
	freed := expect.Value(cuda.Alloc(0, 100))(t)
	expect.OK(t, cuda.Free(freed))
	for name, err := range map[string]error{
		"negative size":   failure(cuda.Alloc(0, -1)),
		"negative device": failure(cuda.Alloc(-1, 1)),
		"no such device":  failure(cuda.Alloc(1000, 1)),
		"host memory":     failure(weft.DeviceBufferAt(uintptr(unsafe.Pointer(&host[0])), 1)),
		"past the end":    failure(weft.DeviceBufferAt(b.Addr()+1, 100)),
		"freed memory":    failure(weft.DeviceBufferAt(freed.Addr(), 1)),
		"second free":     cuda.Free(freed),
		"free of a part":  cuda.Free(b.Slice(0, 50)),
		"free of nothing": cuda.Free(b.Slice(1, 1)),
		"short source":    cuda.CopyToDevice(b, host[:99]),
		"long target":     cuda.CopyToHost(host[:101], b),
		"unequal":         cuda.Copy(b.Slice(0, 10), b.Slice(50, 61)),
		"overlap":         cuda.Copy(b.Slice(0, 10), b.Slice(9, 19)),
	} {
		if !errors.Is(err, errno.Invalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
	expect.Error(t, failure(cuda.Alloc(0, 1<<50)), errno.NoMemory)
	expect.OK(t, cuda.Copy(b.Slice(0, 10), b.Slice(10, 20)))
}

func TestEmptyBuffers(t *testing.T) {
	b := alloc(t, 0, 0)
	expect.OK(t, errors.Join(cuda.CopyToDevice(b, nil), cuda.CopyToHost(nil, b), cuda.Copy(b, b)))
}
