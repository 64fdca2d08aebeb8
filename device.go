package weft

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/memory"
)

// A DeviceBuffer is a run of bytes that the processor cannot touch, such as in a GPU. It is
// a view, as a slice is, and owns nothing. The zero value is empty.
//
// Kernels and copies that use the bytes must have ended before an operation is given them,
// since Weft waits for no stream of the program's. Once the operation has ended, the next kernel
// sees what it wrote, and Weft writes nothing more.
type DeviceBuffer memory.Buffer

// DeviceBufferAt returns the buffer of size bytes at a device's address, which may come from
// any binding. They lie in one allocation, which the program keeps for as long as it uses the buffer.
//
// A kind of memory is known once its package is imported, such as
// [github.com/weft-fabric/weft/cuda].
func DeviceBufferAt(addr uintptr, size int) (DeviceBuffer, error) {
	b, err := memory.Find(addr, size)
	return DeviceBuffer(b), opError("find device memory", Address{}, err)
}

// Addr returns the device's address of the first byte.
func (b DeviceBuffer) Addr() uintptr { return memory.Buffer(b).Addr() }

// Len returns the number of bytes.
func (b DeviceBuffer) Len() int { return memory.Buffer(b).Len() }

// Slice is b[from:to], and panics likewise.
func (b DeviceBuffer) Slice(from, to int) DeviceBuffer {
	return DeviceBuffer(memory.Buffer(b).Slice(from, to))
}

// String returns text such as "4096 bytes at 0x7f3a00000000 on cuda:0".
func (b DeviceBuffer) String() string {
	if d := memory.Buffer(b).Device(); d != nil {
		return fmt.Sprintf("%d bytes at %#x on %s", b.Len(), b.Addr(), d)
	}
	return "no device memory"
}
