package simulation

import (
	"bytes"
	"math/rand/v2"
)

// Payloads have no byte with the top bit set, so these two stand out.
const (
	blank     = 0xee // where a payload is to go
	reclaimed = 0xdd // put in a buffer as soon as it is the user's again
)

const maxSize = 48 << 10

var payloads = func() []byte {
	b, r := make([]byte, 2*maxSize), rand.New(rand.NewPCG(1, 1))
	for i := range b {
		b[i] = byte(1 + r.IntN(0x7f))
	}
	return b
}()

// payload returns the bytes of the operation with that number.
func payload(number, size int) []byte { return payloads[number*7%maxSize:][:size] }

// A memory gives out buffers that no other user of one schedule has had.
type memory struct {
	block []byte
	used  int
	ops   []*op // of the last schedule, to be used again
}

// get returns n bytes of any content, aligned for atomics.
func (m *memory) get(n int) []byte {
	if m.used+n >= len(m.block) {
		m.block, m.used = make([]byte, max(2*len(m.block), 1<<20)), 0
	}
	b := m.block[m.used:][:n:n]
	m.used += (n + 7) &^ 7
	return b
}

func (m *memory) blank(n int) []byte { return fill(m.get(n), blank) }

func (m *memory) clone(b []byte) []byte { return append(m.get(len(b))[:0], b...) }

func fill(b []byte, with byte) []byte {
	if len(b) > 0 {
		b[0] = with
	}
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
	return b
}

func all(b []byte, value byte) bool { return bytes.Count(b, []byte{value}) == len(b) }

// leaked reports whether b has something that was read from a reclaimed buffer.
func leaked(b []byte) bool { return bytes.IndexByte(b, reclaimed) >= 0 }
