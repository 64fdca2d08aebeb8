package engine

// A vector is a user's buffers, seen as one run of bytes.
type vector struct {
	first []byte
	rest  [][]byte // its storage is kept from one use to the next
	len   int
}

func (r *Request) size() int { return sizeOf(r.Buf, r.Bufs) }

func sizeOf(buf []byte, bufs [][]byte) int {
	n := len(buf)
	for _, b := range bufs {
		n += len(b)
	}
	return n
}

func (v *vector) set(r *Request) {
	v.first, v.len = r.Buf, len(r.Buf)
	for _, b := range r.Bufs {
		v.add(b)
	}
}

func (v *vector) add(b []byte) {
	if v.len == 0 {
		v.first = b
	} else if len(b) > 0 {
		v.rest = append(v.rest, b)
	}
	v.len += len(b)
}

func (v *vector) reset() {
	v.first, v.len = nil, 0
	if len(v.rest) > 0 {
		clear(v.rest)
		v.rest = v.rest[:0]
	}
}

// span returns the contiguous bytes from offset from, ending at to or earlier.
// It is empty past the end.
func (v *vector) span(from, to int) []byte {
	b, limit := v.first, to-from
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

// write copies as much of b as fits to the given offset.
func (v *vector) write(offset int, b []byte) {
	for len(b) > 0 && offset < v.len {
		n := copy(v.span(offset, v.len), b)
		offset, b = offset+n, b[n:]
	}
}
