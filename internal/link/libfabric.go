package link

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A libfabric adapts the protocol of C libfabric's tcp provider to Weft's.
//
// C cannot be told to stop: what it has offered it sends whole, so the adapter asks for all
// and skips what the engine does not want. And its acknowledgements name no message, so
// the adapter gives them itself, as each payload ends.
type libfabric struct {
	codec  *wire.Compat
	socket transport.Socket
	stash  buffer.Queue // what had been read when the link was paused

	offers  map[uint8]*offer // by C's id, until their data comes
	cleared int              // of those, the ones whose data has been asked for
	serial  uint64           // makes the ids that the engine sees unique
	surplus int              // bytes that follow the payload that the engine was shown
	owesAck bool             // for the frame that is arriving
}

// An offer is a message that C has announced.
type offer struct {
	id           uint64 // the engine's name for it
	length, want int
	reply        uint64
	wantAck      bool
	cleared      bool
}

// encode appends what C is to get of f, which may be nothing.
func (c *libfabric) encode(b []byte, f *wire.Frame) []byte {
	if f.Kind == wire.Message {
		return c.codec.Append(b, f)
	}
	o := c.offers[uint8(f.ID)]
	switch {
	case f.Kind == ackKind:
		return c.codec.Append(b, &wire.Frame{Kind: wire.Done})
	case f.Kind != wire.Clear && f.Kind != wire.Done, o == nil, o.id != f.ID, o.cleared:
		return b
	case f.Kind == wire.Clear:
		o.want, o.reply = f.Length, f.Reply
	}
	o.cleared = true
	c.cleared++
	return c.codec.Append(b, &wire.Frame{Kind: wire.Clear, ID: f.ID})
}

// ackKind is no frame of Weft's, and stands for C's acknowledgement.
const ackKind wire.Kind = 0

// decode returns what the engine is to see of f, or nil.
func (c *libfabric) decode(f *wire.Frame) (*wire.Frame, error) {
	wantAck, id := f.Flags&wire.WantAck != 0, uint8(f.ID)
	switch f.Flags &^= wire.WantAck; f.Kind {
	case wire.Message:
		c.owesAck = wantAck
	case wire.Offer:
		if c.offers[id] != nil {
			return nil, errno.Protocol.With("an offer with the id of another")
		}
		c.serial++
		f.ID = c.serial<<8 | uint64(id)
		c.offers[id] = &offer{id: f.ID, length: f.Length, wantAck: wantAck}
	case wire.Data:
		o := c.offers[id]
		switch {
		case o == nil || !o.cleared:
			return nil, errno.Protocol.With("data that was not asked for")
		case f.Size != o.length:
			return nil, errno.Protocol.With("data of another length than was announced")
		}
		delete(c.offers, id)
		c.cleared--
		if f.ID, f.Size, c.surplus, c.owesAck = o.reply, o.want, o.length-o.want, o.wantAck; o.want == 0 {
			return nil, nil
		}
	default:
	}
	return f, nil
}

// skip returns what follows the surplus in b.
func (c *libfabric) skip(l *Link, b []byte) []byte {
	n := min(len(b), c.surplus)
	c.surplus -= n
	c.acknowledge(l)
	return b[n:]
}

// acknowledge does so if the frame has all been read. Nothing is written before the
// engine has handled it, and a refusal discards the batch.
func (c *libfabric) acknowledge(l *Link) {
	if c.owesAck && l.Left == 0 && c.surplus == 0 {
		c.owesAck = false
		l.Signal(&wire.Frame{Kind: ackKind})
	}
}
