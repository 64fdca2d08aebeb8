package buffer

import "github.com/weft-fabric/weft/internal/memory"

// A Vector is several buffers, seen as one run of bytes. The zero value is empty.
type Vector struct {
	First []byte
	rest  [][]byte // its storage is kept from one use to the next
	Len   int

	// Device takes the place of First and rest once there is a piece on a device. It is then one of Stager's.
	Device *memory.Vector
	Stager *memory.Stager

	// The last piece of rest that was looked for, and where it starts after First. Going forward so takes no search.
	at, start int
}

// Set makes the empty vector v first, followed by more.
func (v *Vector) Set(first []byte, more [][]byte) {
	v.First, v.Len = first, len(first)
	for _, b := range more {
		v.Add(b)
	}
}

// Add appends a buffer to a vector that has nothing on a device.
func (v *Vector) Add(b []byte) {
	if v.Len == 0 {
		v.First = b
	} else if len(b) > 0 {
		v.rest = append(v.rest, b)
	}
	v.Len += len(b)
}

// AddRun appends a buffer of either kind.
func (v *Vector) AddRun(r *memory.Run) {
	if v.Device == nil && !r.IsDevice() {
		v.Add(r.Host)
		return
	}
	if v.Device == nil {
		all, n := v.Stager.NewVector(), v.Len
		all.Add(memory.Run{Host: v.First})
		for _, b := range v.rest {
			all.Add(memory.Run{Host: b})
		}
		v.Reset()
		v.Device, v.Len = all, n
	}
	v.Device.Add(*r)
	v.Len += r.Len()
}

// IsContiguous reports whether First is all of v.
func (v *Vector) IsContiguous() bool { return len(v.First) == v.Len }

// MeanPiece returns the mean length of the pieces of a vector that has nothing on a device.
func (v *Vector) MeanPiece() int { return v.Len / (1 + len(v.rest)) }

// Reset empties v.
func (v *Vector) Reset() {
	if v.First, v.Len = nil, 0; len(v.rest) > 0 || v.Device != nil {
		v.resetPieces()
	}
}

func (v *Vector) resetPieces() {
	if clear(v.rest); v.Device != nil {
		v.Device.Release()
	}
	v.rest, v.at, v.start, v.Device = v.rest[:0], 0, 0, nil
}

// Piece returns the contiguous bytes from offset from, ending at to or earlier, wherever they are.
// It is empty past the end.
func (v *Vector) Piece(from, to int) memory.Run {
	if v.Device != nil {
		return v.Device.Piece(from, to)
	}
	return memory.Run{Host: v.Span(from, to)}
}

// Span is Piece for the processor to read. It has a copy of a device's bytes, as [memory.Vector.Span] describes.
func (v *Vector) Span(from, to int) []byte {
	if v.Device != nil {
		return v.Device.Span(from, to)
	}
	b := v.tail(from)
	return b[:min(len(b), to-from)]
}

// Window is Span for the processor to write. Filled follows.
func (v *Vector) Window(from, to int) []byte {
	if v.Device != nil {
		return v.Device.Window(from, to)
	}
	return v.Span(from, to)
}

// Filled says that the first n bytes of the latest window are there.
func (v *Vector) Filled(n int) {
	if v.Device != nil {
		v.Device.Filled(n)
	}
}

// Settle returns once what has been written is in its place, or why it is not.
func (v *Vector) Settle() error {
	if v.Device == nil {
		return nil
	}
	return v.Device.Settle()
}

// Err returns why a device has failed to give or take bytes.
func (v *Vector) Err() error {
	if v.Device == nil {
		return nil
	}
	return v.Device.Err()
}

// tail returns what is left of the piece that has the given offset.
func (v *Vector) tail(offset int) []byte {
	if offset < len(v.First) {
		return v.First[offset:]
	}
	if offset -= len(v.First); offset < v.start {
		v.at, v.start = 0, 0
	}
	for ; v.at < len(v.rest); v.at++ {
		b := v.rest[v.at]
		if offset-v.start < len(b) {
			return b[offset-v.start:]
		}
		v.start += len(b)
		fetchAfter(v.rest, v.at)
	}
	return nil
}
