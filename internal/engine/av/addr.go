package av

import (
	"math"
	"sync/atomic"
)

// An Addr is a handle on a peer: its index in the address vector plus one, with
// a receive context from bit ContextShift on, or else a number with the bit
// Stranger set. Zero is any peer, or none known.
type Addr uint64

const (
	// Stranger marks the handle of a peer that is in no vector.
	Stranger Addr = 1 << 63
	// ContextShift is where the context starts in an Addr.
	ContextShift = 32
)

// Entry returns the handle that the vector knows a by.
func (a Addr) Entry() Addr { return a &^ (math.MaxUint16 << ContextShift) }

// Context returns the receive context that a names.
func (a Addr) Context() uint16 { return uint16(a >> ContextShift) }

// At returns the handle of one context of the entry a.
func (a Addr) At(context uint16) Addr { return a | Addr(context)<<ContextShift }

// Strangers makes handles that never repeat.
type Strangers struct{ made atomic.Uint64 }

// Next returns one whose context is zero.
func (s *Strangers) Next() Addr {
	n := s.made.Add(1)
	return Stranger | Addr(n&math.MaxUint32|n>>ContextShift<<(ContextShift+16))
}
