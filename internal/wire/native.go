package wire

import (
	"encoding/binary"
	"math"

	"github.com/weft-fabric/weft/internal/errno"
)

// baseSize is the header that every Weft frame has: kind, flags, layout, a spare
// byte, payload size, and a first word whose meaning depends on the kind.
const baseSize = 16

// A header with the layout padded is filled up to paddedSize.
const padded, paddedSize = 1, 64

var le = binary.LittleEndian

// MaxPlain is the length of the longest header of a plain frame.
const MaxPlain = baseSize + 8

// PutPlain writes the header of a plain frame: an unpadded Message with no flags but Tagged
// and HasData. Such frames are so common that they are built and read in place.
func PutPlain(head *[MaxPlain]byte, flags Flags, size int, tag, data uint64) {
	le.PutUint64(head[:], uint64(size)<<32+uint64(flags)<<8+uint64(Message))
	if le.PutUint64(head[8:], tag); flags&HasData != 0 {
		le.PutUint64(head[baseSize:], data)
	}
}

// PlainSize returns the length of the header of a plain frame.
func PlainSize(flags Flags) int { return baseSize + 8*int(flags&HasData/HasData) }

// ParsePlain returns where the payload starts and ends, if b starts with the whole of a
// plain frame, and otherwise an end of zero. The tag means nothing without the flag Tagged.
func ParsePlain(b []byte) (flags Flags, tag uint64, start, end int) {
	if len(b) >= baseSize {
		head := le.Uint64(b)
		start = baseSize + int(head>>8&uint64(HasData))*(8/int(HasData))
		if end := uint64(start) + head>>32; uint32(head)&^(uint32(Tagged|HasData)<<8) == uint32(Message) && end <= uint64(len(b)) {
			return Flags(head >> 8), le.Uint64(b[8:baseSize]), start, int(end)
		}
	}
	return 0, 0, 0, 0
}

// PlainAt is for a run of plain frames. It reads a header at an offset, and returns its kind and flags as one word.
func PlainAt(b []byte, at int) (kind uint32, size uint, tag uint64) {
	head := (*[baseSize]byte)(b[at : at+baseSize : at+baseSize])
	word := le.Uint64(head[:8])
	return uint32(word), uint(word >> 32), le.Uint64(head[8:])
}

// PlainKind returns that word for a plain frame with the given flags.
func PlainKind(flags Flags) uint32 { return uint32(flags)<<8 | uint32(Message) }

// PlainData returns the data of one that has the flag HasData.
func PlainData(b []byte) uint64 { return le.Uint64(b[baseSize:]) }

// PingSize is the length of a Ping or a Pong. One follows most messages on some links, so these too are built and read in place.
const PingSize = baseSize

// PutPing writes a Ping or a Pong.
func PutPing(b *[PingSize]byte, kind Kind, read uint64) {
	le.PutUint64(b[:], uint64(kind))
	le.PutUint64(b[8:], read)
}

// IsPing reports whether b is a Ping and no more.
func IsPing(b []byte) bool { return len(b) == PingSize && le.Uint64(b) == uint64(Ping) }

// PingID returns its ID.
func PingID(b []byte) uint64 { return le.Uint64(b[8:]) }

func appendBase(b []byte, kind Kind, flags Flags, size int, word uint64) []byte {
	b = le.AppendUint64(b, uint64(kind)|uint64(flags)<<8|uint64(size)<<32)
	return le.AppendUint64(b, word)
}

// Append appends the header f in Weft's framing.
func Append(b []byte, f *Frame) []byte {
	start := len(b)
	if b = appendFields(b, f); f.Padded {
		b[start+2] = padded
		b = append(b, make([]byte, max(start+paddedSize-len(b), 0))...)
	}
	return b
}

func appendFields(b []byte, f *Frame) []byte {
	switch f.Kind {
	case Message, Offer:
		return appendMessage(b, f)
	case Refuse:
		return le.AppendUint64(appendBase(b, Refuse, 0, 0, f.ID), uint64(f.Code))
	case Clear:
		b = le.AppendUint64(appendBase(b, Clear, 0, 0, f.ID), f.Reply)
		return le.AppendUint64(le.AppendUint64(b, uint64(f.Offset)), uint64(f.Length))
	case Tell:
		p := &f.Place
		b = le.AppendUint64(le.AppendUint64(appendBase(b, Tell, 0, 0, f.ID), p.Base), uint64(p.Len))
		b = le.AppendUint64(le.AppendUint64(le.AppendUint64(b, p.Addr), p.Key), p.Block)
		return le.AppendUint64(b, uint64(p.Direct)|uint64(p.Served)<<8)
	case Grant, Return:
		return appendBase(b, f.Kind, 0, 0, uint64(f.Credit.Headers)|uint64(f.Credit.Bytes)<<32)
	default:
		return appendBase(b, f.Kind, 0, f.Size, f.ID)
	}
}

func appendMessage(b []byte, f *Frame) []byte {
	word := f.Tag
	if f.Flags&Remote != 0 {
		word = f.Access.word()
	}
	b = appendBase(b, f.Kind, f.Flags, f.Size, word)
	if f.Flags&HasData != 0 {
		b = le.AppendUint64(b, f.Data)
	}
	if f.hasID() {
		b = le.AppendUint64(b, f.ID)
	}
	if f.Kind == Offer {
		b = le.AppendUint64(b, uint64(f.Length))
	}
	if f.Flags&Direct != 0 {
		b = le.AppendUint64(le.AppendUint64(le.AppendUint64(b, f.Addr), f.Guard), f.Block)
	}
	if f.Flags&Sourced != 0 {
		b = append(le.AppendUint64(b, uint64(len(f.Source))), f.Source...)
	}
	if f.Flags&Remote != 0 {
		b = append(f.Access.appendSegments(b, false), f.Access.Blocks...)
	}
	return b
}

func (f *Frame) hasID() bool { return f.Kind == Offer || f.Flags&(WantAck|Remote) != 0 }

// Parse reads a header in Weft's framing from the start of b.
func Parse(f *Frame, b []byte) (int, error) {
	if len(b) < baseSize {
		return 0, nil
	}
	head, word := le.Uint64(b), le.Uint64(b[8:])
	f.Kind, f.Flags, f.Size = Kind(head), Flags(head>>8), int(head>>32)
	if head>>32 > MaxPayload {
		return 0, violation("payload size", head>>32)
	}
	f.Padded = head>>16&padded != 0
	r := reader{b: b, at: baseSize}
	switch {
	case f.Kind == 0 || f.Kind >= kinds:
		return 0, violation("frame kind", uint64(f.Kind))
	case uint32(head)>>8&^(uint32(f.Kind.flags())|padded<<8) != 0:
		return 0, violation("frame flags", uint64(uint32(head)>>8))
	case f.Kind == Message || f.Kind == Offer:
		f.Tag = word
		r.message(f)
	case f.Kind == Data:
		f.ID = word
	case f.Size != 0:
		return 0, violation("payload on frame kind", uint64(f.Kind))
	case f.Kind == Clear:
		f.ID, f.Reply, f.Offset, f.Length = word, r.word(), r.size(), r.size()
	case f.Kind == Tell:
		f.ID, f.Place = word, Place{Base: r.word(), Len: r.size(), Addr: r.word(), Key: r.word(), Block: r.word()}
		last := r.word()
		f.Place.Direct, f.Place.Served = uint8(last), uint8(last>>8)
	case f.Kind == Refuse:
		f.ID, f.Code = word, errno.Code(r.size())
	case f.Kind == Grant || f.Kind == Return:
		f.Credit = Credit{Headers: int(word & math.MaxInt32), Bytes: int(word >> 32 & math.MaxInt32)}
	default:
		f.ID = word
	}
	if f.Padded {
		r.at = max(r.at, paddedSize)
	}
	return r.end()
}

// flags returns those that a frame of kind k may carry.
func (k Kind) flags() Flags {
	switch k {
	case Message:
		return Tagged | HasData | WantAck | Remote | Answer
	case Offer:
		return knownFlags
	default:
		return 0
	}
}

func (r *reader) message(f *Frame) {
	if f.Flags&HasData != 0 {
		f.Data = r.word()
	}
	if f.hasID() {
		f.ID = r.word()
	}
	if f.Kind == Offer {
		if f.Length = r.size(); f.Length < f.Size {
			r.err = violation("offer shorter than its payload: length", uint64(f.Length))
		}
	}
	if f.Flags&Direct != 0 {
		if f.Addr, f.Guard, f.Block = r.word(), r.word(), r.word(); f.Size != 0 {
			r.err = violation("direct offer with payload of size", uint64(f.Size))
		}
	}
	if f.Flags&Sourced != 0 {
		r.source(f)
	}
	if f.Flags&Remote != 0 {
		r.access(f, f.Tag)
	}
	if matchedBy := f.Flags & (Tagged | Remote | Answer); matchedBy&(matchedBy-1) != 0 || f.Flags&(Sourced|Direct) == Sourced {
		r.err = violation("frame flags", uint64(f.Flags))
	}
}

func (r *reader) source(f *Frame) {
	if n := r.size(); n > maxSource || n > maxMessageSource && f.Flags&(Remote|Answer) == 0 {
		r.err = violation("source of size", uint64(n))
	} else {
		f.Source = r.bytes(n)
	}
}
