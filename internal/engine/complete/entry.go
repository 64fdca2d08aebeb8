package complete

import "github.com/weft-fabric/weft/internal/engine/av"

// Flags qualify requests and entries. The engine gives them their meanings.
type Flags uint64

// An Entry is the outcome of an operation.
type Entry struct {
	Context uint64
	Flags   Flags
	Len     int
	Buf     []byte
	Tag     uint64
	Data    uint64
	From    av.Addr
	Failure *Failure
}

// A Failure is the error part of an Entry.
type Failure struct {
	Err       error
	Name      string // the peer's, if known
	Committed bool   // the send may have arrived, or the receive consumed a message
	Overflow  int    // bytes that did not fit
}
