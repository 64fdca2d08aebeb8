package pingpong

import (
	"fmt"

	"github.com/weft-fabric/weft/cmd/weft/internal/sample"
)

// A checked message runs round this alphabet. Each starts stride letters on from
// the last in its direction, whatever their sizes.
const (
	alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	stride   = 7
)

// A payload supplies and checks the contents of messages.
type payload struct {
	check          bool
	source         []byte // every message is a slice of it
	room           []byte // for the message received
	sent, received uint32 // positions, which wrap as C's do
}

func newPayload(maxSize int, check bool) payload {
	p := payload{check: check, source: make([]byte, maxSize+len(alphabet)), room: make([]byte, maxSize)}
	if check {
		sample.Tile(p.source, []byte(alphabet))
	}
	return p
}

func (p *payload) advance(position *uint32, size int) []byte {
	start := *position % uint32(len(alphabet))
	*position += stride
	return p.source[start:][:size]
}

// next returns the next message to send.
func (p *payload) next(size int) []byte { return p.advance(&p.sent, size) }

// verify checks the message that has just been received into p.room.
func (p *payload) verify(size int) error {
	got, want := p.room[:size], p.advance(&p.received, size)
	if !p.check {
		return nil
	}
	i := sample.FirstDifference(got, want)
	if i < 0 {
		return nil
	}
	hint := ""
	if i == 0 && got[0] == 0 {
		hint = "; does the peer have -c?"
	}
	return fmt.Errorf("wrong data at offset %d: %#02x instead of %#02x%s", i, got[i], want[i], hint)
}
