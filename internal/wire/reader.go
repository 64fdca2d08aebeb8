package wire

import (
	"encoding/binary"
	"math"
)

// A reader takes 8-byte words from a header that may not have arrived whole.
type reader struct {
	b         []byte
	at        int
	bigEndian bool
	err       error
}

func (r *reader) word() uint64 {
	if r.at += 8; r.at > len(r.b) {
		return 0
	}
	if r.bigEndian {
		return binary.BigEndian.Uint64(r.b[r.at-8:])
	}
	return le.Uint64(r.b[r.at-8:])
}

func (r *reader) bytes(n int) []byte {
	if r.at += n; r.at > len(r.b) {
		return nil
	}
	return r.b[r.at-n : r.at]
}

func (r *reader) size() int {
	v := r.word()
	if v > math.MaxInt {
		r.err = violation("length", v)
		return 0
	}
	return int(v)
}

// end returns the parser's result. What was read past the end is no error yet.
func (r *reader) end() (int, error) {
	switch {
	case r.at > len(r.b):
		return 0, nil
	case r.err != nil:
		return 0, r.err
	}
	return r.at, nil
}
