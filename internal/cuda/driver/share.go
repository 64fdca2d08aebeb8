package driver

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
)

// asOwner calls f in the context that has made p, which need not be the primary one.
func (d *Device) asOwner(p place, f func() error) error {
	if p.context == 0 {
		return d.do(f)
	}
	return within(p.context, f)
}

// Export implements [memory.Device]. The driver exports only what cuMemAlloc has made.
func (d *Device) Export(a memory.Allocation) (memory.Handle, error) {
	p, err := locate(a.Base)
	if err != nil {
		return memory.Handle{}, err
	}
	if p.ID != a.ID {
		return memory.Handle{}, errno.Invalid.With(fmt.Sprintf("the CUDA allocation at %#x has been freed", a.Base))
	}
	var h [handleSize]byte
	err = d.asOwner(p, func() error { return lib.exportHandle.call(uintptr(unsafe.Pointer(&h)), a.Base) })
	return h, err
}

// Open implements [memory.Device]. The driver counts the openings, and refuses this process's own handles.
func (d *Device) Open(h *memory.Handle) (uintptr, error) {
	var w [handleSize / 8]uintptr
	for i := range w {
		w[i] = uintptr(binary.NativeEndian.Uint64(h[8*i:]))
	}
	var addr uintptr
	err := d.do(func() error {
		// C takes the handle by value. On arm64 that is a pointer to a copy. On amd64 the copy
		// is on the stack, where arguments go once the six registers are full.
		if runtime.GOARCH == "arm64" {
			return lib.openHandle.call(uintptr(unsafe.Pointer(&addr)), uintptr(unsafe.Pointer(&w)), lazyPeerAccess)
		}
		return lib.openHandle.call(uintptr(unsafe.Pointer(&addr)), lazyPeerAccess, 0, 0, 0, 0,
			w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7])
	})
	return addr, err
}

// Close implements [memory.Device].
func (d *Device) Close(addr uintptr) {
	// It fails only if the context is lost, and the mapping with it.
	_ = d.do(func() error { return lib.closeHandle.call(addr) })
}

// Expose implements [memory.Device].
func (d *Device) Expose(addr uintptr, size int) (fd int, offset uint64, err error) {
	p, err := locate(addr)
	if err != nil {
		return -1, 0, err
	}
	if p.managed {
		return -1, 0, errno.NoSys.With("a network card cannot reach CUDA's managed memory, whose pages move")
	}
	fd = -1
	err = d.asOwner(p, func() error {
		// Without this the program's cuMemcpy may return before a card can see what it wrote.
		// Mapped ranges lack the setting, and are still good once their streams have ended.
		on := uint32(1)
		err := lib.setAttribute.call(uintptr(unsafe.Pointer(&on)), pointerSyncMemops, addr)
		if err != nil && !failedWith(err, notSupported) {
			return err
		}
		if d.dmabuf {
			fd, offset = dmabuf(addr, size)
		}
		return nil
	})
	return fd, offset, err
}

// dmabuf returns one with the pages of size bytes at addr, or -1. The driver refuses
// some memory that can still be registered by address, so its reason is no error.
func dmabuf(addr uintptr, size int) (fd int, offset uint64) {
	mask := uintptr(os.Getpagesize() - 1)
	start, end := addr&^mask, (addr+uintptr(size)+mask)&^mask
	var made int32
	if lib.rangeHandle.call(uintptr(unsafe.Pointer(&made)), start, end-start, rangeAsDmabuf, 0) != nil {
		return -1, 0
	}
	closeOnExec(int(made))
	return int(made), uint64(addr - start)
}
