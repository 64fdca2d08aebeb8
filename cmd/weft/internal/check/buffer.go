package check

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/buffers"
	"github.com/weft-fabric/weft/cmd/weft/internal/sample"
)

const (
	// blank is what a buffer and its guards hold at first. No payload has it, so
	// every byte that is written, or is not, shows.
	blank = 0xA5
	// guard is the least number of bytes on either side of each piece.
	guard = 64
	// starts is the number of places in the noise at which a payload can start.
	starts = 1 << 16
)

var noise = sync.OnceValue(func() []byte {
	return bytes.ReplaceAll(sample.Noise(largest+1+starts), []byte{blank}, []byte{^byte(blank)})
})

// payload returns the bytes that a seed stands for, which must not be changed.
func payload(seed uint64, size int) []byte { return noise()[seed%starts:][:size] }

func erase(b []byte) { sample.Tile(b, []byte{blank}) }

// An extent is the place of a piece in a buffer's memory.
type extent struct{ offset, len int }

// A layout spreads bytes over pieces, with guards between them.
type layout []extent

// newLayout makes n uneven pieces, of which some may be empty and the last holds
// at least half. The first starts a multiple of align past its guard.
func newLayout(seed uint64, size, n, align int) layout {
	random := rand.New(rand.NewPCG(seed, uint64(n)))
	cuts := make([]int, n+1)
	for i := 1; i < n; i++ {
		cuts[i] = random.IntN(size/2+1) / align * align
	}
	cuts[n] = size
	slices.Sort(cuts)
	l, shift := make(layout, n), random.IntN(guard)/align*align
	for i := range l {
		l[i] = extent{shift + (i+1)*guard + cuts[i], cuts[i+1] - cuts[i]}
	}
	return l
}

// span returns the bytes that l takes, guards included.
func (l layout) span() int { return l[len(l)-1].offset + l[len(l)-1].len + guard }

// A buffer is memory that an operation uses, and that round it which it must not.
type buffer struct {
	layout
	buffers.Buffer
}

func (b buffer) pieces() [][]byte {
	pieces := make([][]byte, len(b.layout))
	for i, e := range b.layout {
		pieces[i] = b.Host[e.offset:][:e.len]
	}
	return pieces
}

// bytes returns the only piece.
func (b buffer) bytes() []byte { return b.pieces()[0] }

// op returns an operation on b.
func (b buffer) op(flags weft.Flags) weft.Op {
	if len(b.layout) > 1 {
		return weft.Op{Bufs: b.pieces(), Flags: flags}
	}
	buf, device := b.Part(b.bytes()).Operand()
	return weft.Op{Buf: buf, Device: device, Flags: flags}
}

// fill puts data in the pieces, and blanks all the rest.
func (b buffer) fill(data []byte) {
	at := 0
	for _, e := range b.layout {
		erase(b.Host[at:e.offset])
		n := copy(b.Host[e.offset:][:e.len], data)
		at, data = e.offset+n, data[n:]
	}
	erase(b.Host[at:])
}

// verify fails unless b is as fill would leave it.
func (b buffer) verify(data []byte) error {
	at, done := 0, 0
	for _, e := range b.layout {
		if err := verifyBlank(b.Host[at:e.offset], done); err != nil {
			return err
		}
		want := data[done:min(done+e.len, len(data))]
		if err := sample.Compare(b.Host[e.offset:][:len(want)], want, done, len(data)); err != nil {
			return err
		}
		at, done = e.offset+len(want), done+len(want)
	}
	return verifyBlank(b.Host[at:], done)
}

// verifyBlank checks a gap that follows so many bytes of data.
func verifyBlank(gap []byte, after int) error {
	if i := sample.FirstUntiled(gap, []byte{blank}); i >= 0 {
		return fmt.Errorf("byte %d of the guard after %d bytes of data was overwritten with %#02x", i, after, gap[i])
	}
	return nil
}
