package complete

import "github.com/weft-fabric/weft/internal/engine/av"

// Flags qualify requests and entries. The engine gives them their meanings.
type Flags uint64

// An Entry is the outcome of an operation. It is laid out as the API's Completion.
type Entry struct {
	Context  uint64
	Err      error // nil, or a *Failure until the API has made its own of that
	From     av.Addr
	Tag      uint64
	Data     uint64
	Len      int
	Overflow int // bytes that did not fit
	Buf      []byte
	Flags    Flags
}

// Failure returns that of e, or nil.
func (e *Entry) Failure() *Failure {
	f, _ := e.Err.(*Failure) //nolint:errorlint // it is never wrapped
	return f
}

// A Failure is the error part of an Entry.
type Failure struct {
	Err       error
	Name      string // the peer's, if known
	Committed bool   // the send may have arrived, or the receive consumed a message
}

func (f *Failure) Error() string { return f.Err.Error() }
