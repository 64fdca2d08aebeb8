package buffer

// A Vector is several buffers, seen as one run of bytes. The zero value is empty.
type Vector struct {
	First []byte
	rest  [][]byte // its storage is kept from one use to the next
	Len   int
}

// Set makes the empty vector v first, followed by more.
func (v *Vector) Set(first []byte, more [][]byte) {
	v.First, v.Len = first, len(first)
	for _, b := range more {
		v.Add(b)
	}
}

// Add appends a buffer.
func (v *Vector) Add(b []byte) {
	if v.Len == 0 {
		v.First = b
	} else if len(b) > 0 {
		v.rest = append(v.rest, b)
	}
	v.Len += len(b)
}

// IsContiguous reports whether First is all of v.
func (v *Vector) IsContiguous() bool { return len(v.rest) == 0 }

// Reset empties v.
func (v *Vector) Reset() {
	v.First, v.Len = nil, 0
	if len(v.rest) > 0 {
		clear(v.rest)
		v.rest = v.rest[:0]
	}
}

// Span returns the contiguous bytes from offset from, ending at to or earlier.
// It is empty past the end.
func (v *Vector) Span(from, to int) []byte {
	b, limit := v.First, to-from
	for i := 0; from >= len(b); i++ {
		if i == len(v.rest) {
			return nil
		}
		from -= len(b)
		b = v.rest[i]
	}
	b = b[from:]
	return b[:min(len(b), limit)]
}

// CopyIn copies as much of b as fits to the given offset.
func (v *Vector) CopyIn(offset int, b []byte) {
	for len(b) > 0 && offset < v.Len {
		n := copy(v.Span(offset, v.Len), b)
		offset, b = offset+n, b[n:]
	}
}

// CopyOut fills b from the given offset. There must be that many bytes.
func (v *Vector) CopyOut(b []byte, offset int) {
	for len(b) > 0 {
		n := copy(b, v.Span(offset, v.Len))
		offset, b = offset+n, b[n:]
	}
}
