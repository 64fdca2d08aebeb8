package soak

import "fmt"

// A round has at most maxBurst messages, numbered from 0. Two more have no bytes.
const (
	maxBurst = 32
	closing  = maxBurst // follows the others, with their [fates] as remote data
	receipt  = 1 << 7   // answers that, with its sender's id as remote data
)

// A stamp is a message's place in the traffic between two incarnations. It travels
// as the tag, and determines the message's length and bytes.
type stamp struct {
	from, to id
	round    uint32 // 24 bits are plenty, since one of any two is soon killed
	index    uint8
}

// seatBits are the bits of a tag that hold the sender's seat.
const seatBits = (Members - 1) << 48

func (s stamp) tag() uint64 {
	return uint64(s.from)<<48 | uint64(s.to)<<32 | uint64(s.round)<<8 | uint64(s.index)
}

func stampOf(tag uint64) stamp {
	return stamp{id(tag >> 48), id(tag >> 32), uint32(tag) >> 8, uint8(tag)}
}

func (s stamp) String() string { return fmt.Sprintf("message %d of round %d", s.index, s.round) }

// fates has a bit for each message of a round, as its sender saw it end. One with
// neither was not sent, or was canceled without effect.
type fates struct {
	sent  uint32 // it must arrive
	maybe uint32 // it was canceled too late to tell
}

func (f fates) data() uint64    { return uint64(f.sent)<<32 | uint64(f.maybe) }
func fatesOf(data uint64) fates { return fates{uint32(data >> 32), uint32(data)} }
