package wire

import (
	"encoding/binary"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
)

// The frames of C libfabric's tcp provider.
const (
	compatVersion   = 3
	compatMaxHeader = 120

	opMessage      = 0
	opTagged       = 1
	opReadRequest  = 2
	opReadResponse = 3
	opWrite        = 4
	opRTS          = 5
	opCTS          = 6
	opRendezvous   = 7

	ackMark = 2 // as the op data of opMessage

	compatHasData = 0x0001
	compatAck     = 0x0004
	compatCommit  = 0x0008
)

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// Compat is the framing of one connection to C libfabric. C's replies name no
// operation, so Compat remembers what was asked and presents them as Weft's.
//
// It can append Message, Clear and Done, and parses to Message, Offer, Data and
// Done. Offer, Clear and Data have the id of C's rendezvous.
// Of the accesses it has Write and Read.
type Compat struct {
	order    byteOrder
	sequence uint8
	unacked  list.FIFO[uint64] // the ids that wait for Done
	reads    list.FIFO[uint64] // the ids that wait for an Answer
}

// answered takes the oldest of some ids.
func answered(ids *list.FIFO[uint64]) (uint64, error) {
	if ids.Len() == 0 {
		return 0, errno.Protocol.With("an answer that nothing waits for")
	}
	return ids.Pop(), nil
}

// NewCompat returns the framing for a peer of the given byte order.
func NewCompat(bigEndian bool) *Compat {
	c := &Compat{order: binary.LittleEndian}
	if bigEndian {
		c.order = binary.BigEndian
	}
	return c
}

// Append appends the header f. Headers must be sent in the order appended.
func (c *Compat) Append(b []byte, f *Frame) []byte {
	switch f.Kind {
	case Message:
		return c.appendMessage(b, f)
	case Clear:
		return c.appendBase(b, opCTS, uint8(f.ID), 0, 0, 0)
	case Done:
		return c.appendBase(b, opMessage, ackMark, 0, 0, 0)
	default:
		return b
	}
}

func (c *Compat) appendBase(b []byte, op, opData uint8, flags uint16, words, payload int) []byte {
	header := baseSize + 8*words
	b = c.order.AppendUint16(append(b, compatVersion, op), flags)
	b = append(b, opData, 0, uint8(header), c.sequence)
	c.sequence++
	return c.order.AppendUint64(b, uint64(header)+uint64(payload))
}

func (c *Compat) appendMessage(b []byte, f *Frame) []byte {
	var (
		op       uint8 = opMessage
		flags    uint16
		space    [2]uint64
		words    = space[:0]
		segments int
	)
	if f.Flags&HasData != 0 {
		flags, words = compatHasData, append(words, f.Data)
	}
	if f.Flags&WantAck != 0 {
		flags |= compatAck
		c.unacked.Push(f.ID)
	}
	switch {
	case f.Flags&Tagged != 0:
		op, words = opTagged, append(words, f.Tag)
	case f.Flags&Answer != 0:
		op = opReadResponse
	case f.Flags&Remote != 0 && f.Access.Verb == Read:
		op, segments = opReadRequest, f.Access.Count
		c.reads.Push(f.ID)
	case f.Flags&Remote != 0:
		op, segments = opWrite, f.Access.Count
	}
	b = c.appendBase(b, op, 0, flags, len(words)+3*segments, f.Size)
	b[len(b)-baseSize+5] = uint8(segments)
	for _, w := range words {
		b = c.order.AppendUint64(b, w)
	}
	if segments > 0 {
		b = f.Access.appendSegments(b, c.order == binary.BigEndian)
	}
	return b
}

// Parse reads a header from the start of b.
func (c *Compat) Parse(f *Frame, b []byte) (int, error) {
	if len(b) < baseSize {
		return 0, nil
	}
	header := int(b[6])
	if header < baseSize || header > compatMaxHeader {
		return 0, violation("header length", uint64(header))
	}
	if len(b) < header {
		return 0, nil
	}
	r := reader{b: b[:header], at: 8, bigEndian: c.order == binary.BigEndian}
	*f = Frame{Size: r.size() - header, Access: f.Access}
	if f.Size < 0 {
		return 0, violation("frame size", c.order.Uint64(b[8:]))
	}
	if err := c.parseOp(f, &r); err != nil {
		return 0, err
	}
	if r.at > header {
		return 0, violation("header too short for op", uint64(b[1]))
	}
	if r.err != nil {
		return 0, r.err
	}
	return header, nil
}

func (c *Compat) parseOp(f *Frame, r *reader) (err error) {
	op, opData, segments := r.b[1], r.b[4], r.b[5]
	switch {
	case op == opMessage && opData == ackMark:
		f.Kind = Done
		f.ID, err = answered(&c.unacked)
	case op == opMessage, op == opTagged:
		f.Kind = Message
		c.parseMessage(f, r, op == opTagged)
		return nil
	case op == opRTS:
		f.Kind, f.ID = Offer, uint64(opData)
		c.parseMessage(f, r, true)
		f.Length = r.size()
	case op == opRendezvous:
		f.Kind, f.ID = Data, uint64(opData)
		return nil
	case op == opReadRequest:
		f.Kind, f.Flags = Message, Remote
		r.access(f, (&Access{Verb: Read, Count: int(segments)}).word())
	case op == opReadResponse:
		f.Kind, f.Flags = Message, Answer
		f.Tag, err = answered(&c.reads)
		return err
	case op == opWrite:
		f.Kind, f.Flags = Message, Remote
		c.parseMessage(f, r, false)
		r.access(f, (&Access{Verb: Write, Count: int(segments)}).word())
		return nil
	default:
		return violation("unexpected op", uint64(op))
	}
	if f.Size != 0 {
		return violation("payload on op", uint64(op))
	}
	return err
}

func (c *Compat) parseMessage(f *Frame, r *reader, tagged bool) {
	flags := c.order.Uint16(r.b[2:])
	if flags&(compatAck|compatCommit) != 0 {
		f.Flags |= WantAck
	}
	if flags&compatHasData != 0 {
		f.Flags |= HasData
		f.Data = r.word()
	}
	if tagged {
		f.Flags |= Tagged
		f.Tag = r.word()
	}
}
