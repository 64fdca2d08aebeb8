package driver

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
)

// Vendor is CUDA's memory.
type Vendor struct{}

// Name implements [memory.Vendor].
func (Vendor) Name() string { return "cuda" }

// Find implements [memory.Vendor].
func (Vendor) Find(addr uintptr, size int) (memory.Device, error) {
	devices, err := Devices()
	if err != nil {
		return nil, err
	}
	p, err := locate(addr)
	if err != nil {
		return nil, err
	}
	if p.ordinal < 0 || p.ordinal >= len(devices) {
		return nil, errno.Invalid.With(fmt.Sprintf("%#x is on no CUDA device that this process can use", addr))
	}
	if room := p.Size - int(addr-p.Base); size > room {
		return nil, errno.Invalid.With(fmt.Sprintf("%d bytes at %#x pass the end of their CUDA allocation by %d", size, addr, size-room))
	}
	// Of a range from cuMemAddressReserve, only a part may be mapped.
	if _, err := locate(addr + uintptr(size-1)); err != nil {
		return nil, err
	}
	return devices[p.ordinal], nil
}

// Allocation implements [memory.Device].
func (d *Device) Allocation(addr uintptr) (memory.Allocation, error) {
	p, err := locate(addr)
	return p.Allocation, err
}

// A place is what the driver knows about an address on a device.
type place struct {
	memory.Allocation
	context uintptr // zero for pools and mapped ranges, which belong to none
	ordinal int
	managed bool
}

var asked = [...]uint32{
	pointerMemoryType, pointerIsMapped, pointerRangeStart, pointerRangeSize,
	pointerBufferID, pointerContext, pointerOrdinal, pointerIsManaged,
}

// A query has room for the answers to what is asked. They differ in width, so each
// gets a cleared word, of which it fills the low end.
type query struct {
	frame
	answers [len(asked)]uint64
	targets [len(asked)]*uint64
}

var queries = sync.Pool{New: func() any {
	q := new(query)
	for i := range q.targets {
		q.targets[i] = &q.answers[i]
	}
	return q
}}

// locate makes one call, which needs no context.
func locate(addr uintptr) (place, error) {
	q := queries.Get().(*query)
	defer queries.Put(q)
	clear(q.answers[:])
	r := q.call(&lib.getAttributes, uintptr(len(asked)), uintptr(unsafe.Pointer(&asked)), uintptr(unsafe.Pointer(&q.targets)), addr)
	a := &q.answers
	kind, mapped, base, size, id, context, ordinal, managed := a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]
	switch {
	case r != success:
		return place{}, lib.getAttributes.check(r)
	case kind == onHost && managed == 0:
		return place{}, errno.Invalid.With(fmt.Sprintf("%#x is pinned host memory, which operations take as a []byte", addr))
	case kind == 0 || mapped == 0:
		return place{}, errno.Invalid.With(fmt.Sprintf("%#x is not CUDA device memory: it is on the host, freed or not mapped", addr))
	}
	whole := memory.Allocation{Base: uintptr(base), Size: int(size), ID: id}
	return place{whole, uintptr(context), int(int32(ordinal)), managed != 0}, nil
}
