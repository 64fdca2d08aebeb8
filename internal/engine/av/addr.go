package av

import "math"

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
