package check

import (
	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cuda"
)

// slabSize holds the buffers of any one case.
const slabSize = 2*largest + 1<<20

// A memory supplies the buffers of one case after another, which spares each
// the page faults. All start on a multiple of 8.
type memory struct {
	heap   []byte
	shared *weft.Buffer
	device weft.DeviceBuffer
	used   int // of each, by this case
}

// take returns n bytes, from weft.Alloc if they are to be shared.
func (m *memory) take(n int, shared bool) (b []byte, err error) {
	if m.heap == nil {
		m.heap = weft.Bytes(make([]uint64, slabSize/8))
	}
	if shared && m.shared == nil {
		m.shared, err = weft.Alloc(slabSize)
	}
	if b = m.heap; shared && err == nil {
		b = m.shared.Bytes()
	}
	b = b[m.used:][:n:n]
	m.used += (n + 7) &^ 7
	return b, err
}

// onDevice returns the device's bytes for those that take has returned from the given offset.
func (m *memory) onDevice(at, n int) (b weft.DeviceBuffer, err error) {
	if m.device.Len() == 0 {
		if _, err := cuda.Devices(); err != nil {
			return b, lackError(err.Error())
		}
		if m.device, err = cuda.Alloc(0, slabSize); err != nil {
			return b, err
		}
	}
	return m.device.Slice(at, at+n), nil
}

func (m *memory) free() {
	if m.device.Len() > 0 {
		_ = cuda.Free(m.device) // nothing is left to use it
	}
	if m.shared != nil {
		_ = m.shared.Free() // likewise
	}
}
