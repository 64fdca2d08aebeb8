//go:build linux && (amd64 || arm64) && !portable

package driver

import (
	"errors"
	"runtime"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/weft-fabric/weft/internal/cuda/standin"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestTheStandInIsStrict(t *testing.T) {
	standin.Only(t)
	d := gpu(t)
	addr, q := alloc(t, d, 1), newQueue(t, d)
	names(t, lib.queryStream.call(q.stream), errno.BadState, "CUDA_ERROR_INVALID_CONTEXT")
	err := expect.Value(Devices())(t)[1].do(func() error { return lib.queryStream.call(q.stream) })
	names(t, err, errno.BadState, "CUDA_ERROR_INVALID_CONTEXT")

	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() == nil {
			t.Error("the processor has read device memory")
		}
	}()
	t.Log(**(**byte)(unsafe.Pointer(&addr)))
}

func TestAReusedAddressHasANewID(t *testing.T) {
	d := gpu(t)
	addr := expect.Value(d.Alloc(2 << 20))(t)
	old := expect.Value(d.Allocation(addr + 100))(t)
	if old.Base != addr || old.Size != 2<<20 {
		t.Errorf("%#x is in %+v", addr, old)
	}
	expect.OK(t, d.Free(addr, 2<<20))
	_, err := d.Allocation(addr)
	expect.Error(t, err, errno.Invalid)
	now := expect.Value(d.Allocation(alloc(t, d, 2<<20)))(t)
	if now.ID == old.ID || now.Base != old.Base && !standin.Real() {
		t.Errorf("%+v follows %+v", now, old)
	}
	_, err = d.Export(old)
	expect.Error(t, err, errno.Invalid)
}

func TestPinnedMemoryIsNoDevices(t *testing.T) {
	_, addr := pinned(t, gpu(t), 100)
	_, err := Vendor{}.Find(addr, 100)
	names(t, err, errno.Invalid, "host memory")
}

// usable checks that size bytes at addr are found, and can be copied both ways.
func usable(t *testing.T, d *Device, addr uintptr, size int) memory.Allocation {
	t.Helper()
	if found := expect.Value(Vendor{}.Find(addr, size))(t); found != d {
		t.Fatalf("found %v, want %v", found, d)
	}
	want := random(size)
	expect.OK(t, d.Write(addr, want))
	holds(t, d, addr, want)
	return expect.Value(d.Allocation(addr))(t)
}

func TestTheProgramsOwnContext(t *testing.T) {
	d := gpu(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var context, addr, after uintptr
	expect.OK(t, other(t, "cuCtxCreate_v2").call(uintptr(unsafe.Pointer(&context)), 0, d.handle))
	defer func() { expect.OK(t, other(t, "cuCtxDestroy_v2").call(context)) }()
	expect.OK(t, lib.alloc.call(uintptr(unsafe.Pointer(&addr)), 2<<20))
	defer func() { expect.OK(t, lib.free.call(addr)) }()

	expect.Value(d.Export(usable(t, d, addr, 2<<20)))(t)
	expose(t, d, addr, 100)
	expect.OK(t, other(t, "cuCtxGetCurrent").call(uintptr(unsafe.Pointer(&after))))
	if after != context {
		t.Errorf("the thread's context is %#x, and was %#x", after, context)
	}
}

func TestMemoryThatCannotBeExported(t *testing.T) {
	const size = 2 << 20
	d := gpu(t)
	q := newQueue(t, d)
	var pooled, managed, reserved, physical uintptr
	// A CUmemAllocationProp for pinned memory on a device, and a CUmemAccessDesc to read and write it.
	properties, access := [8]int32{1, 0, 1, int32(d.Index)}, [3]int32{1, int32(d.Index), 3}
	expect.OK(t, d.do(func() error {
		return errors.Join(
			other(t, "cuMemAllocAsync").call(uintptr(unsafe.Pointer(&pooled)), size, q.stream),
			lib.awaitStream.call(q.stream),
			other(t, "cuMemAllocManaged").call(uintptr(unsafe.Pointer(&managed)), size, 1),
			other(t, "cuMemAddressReserve").call(uintptr(unsafe.Pointer(&reserved)), 2*size, 0, 0, 0),
			other(t, "cuMemCreate").call(uintptr(unsafe.Pointer(&physical)), size, uintptr(unsafe.Pointer(&properties)), 0),
		)
	}))
	expect.OK(t, d.do(func() error {
		return errors.Join(
			other(t, "cuMemMap").call(reserved, size, 0, physical, 0),
			other(t, "cuMemSetAccess").call(reserved, size, uintptr(unsafe.Pointer(&access)), 1),
		)
	}))
	for name, addr := range map[string]uintptr{"pooled": pooled, "managed": managed, "reserved": reserved} {
		t.Run(name, func(t *testing.T) {
			if _, err := d.Export(usable(t, d, addr, size)); err == nil {
				t.Error("it was exported")
			}
			if addr != managed {
				expose(t, d, addr, size)
			}
		})
	}
	_, _, err := d.Expose(managed, size)
	expect.Error(t, err, errno.NoSys)
	_, err = Vendor{}.Find(reserved, size+1)
	names(t, err, errno.Invalid, "not mapped")
}

func TestFailuresNameTheCallAndLeakNothing(t *testing.T) {
	standin.Only(t)
	d := gpu(t)
	addr := alloc(t, d, 100)
	whole := usable(t, d, addr, 100)
	for call, try := range map[string]func() error{
		"cuMemAlloc":             func() error { _, err := d.Alloc(1); return err },
		"cuMemHostAlloc":         func() error { _, err := d.AllocHost(1); return err },
		"cuStreamCreate":         func() error { _, err := d.NewQueue(); return err },
		"cuPointerGetAttributes": func() error { _, err := d.Allocation(addr); return err },
		"cuPointerSetAttribute":  func() error { _, _, err := d.Expose(addr, 1); return err },
		"cuIpcGetMemHandle":      func() error { _, err := d.Export(whole); return err },
		"cuIpcOpenMemHandle":     func() error { _, err := d.Open(new(memory.Handle)); return err },
		"cuCtxPushCurrent":       func() error { return d.Write(addr, []byte{1}) },
		"cuMemcpyHtoDAsync":      func() error { return d.Write(addr, []byte{1}) },
		"cuMemcpyDtoDAsync":      func() error { return d.Copy(addr, addr+1, 1) },
		"cuStreamSynchronize":    func() error { return d.Read([]byte{1}, addr) },
	} {
		t.Run(call, func(t *testing.T) {
			before := standin.Held(t)
			standin.Fail(t, call, int(outOfMemory))
			names(t, try(), errno.NoMemory, call+": CUDA_ERROR_OUT_OF_MEMORY")
			standin.Fail(t, call, 12345)
			names(t, try(), errno.IO, call+": CUDA error 12345")
			if after := standin.Held(t); after != before {
				t.Errorf("%d things are held, and %d were", after, before)
			}
		})
	}
}
