package check

import "github.com/weft-fabric/weft"

// slabSize holds the buffers of any one case.
const slabSize = 2*largest + 1<<20

// A memory supplies the buffers of one case after another, which spares each
// the page faults. All start on a multiple of 8.
type memory struct {
	heap   []byte
	shared *weft.Buffer
	used   int // of either, by this case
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

func (m *memory) free() {
	if m.shared != nil {
		_ = m.shared.Free() // nothing is left to use it
	}
}
