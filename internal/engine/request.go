package engine

import "math"

// An Addr is a handle on a peer: its index in the address vector plus one, with
// a receive context from bit ContextShift on, or else a number with the top bit
// set for a stranger. Zero is any peer, or none known.
type Addr uint64

const (
	strangerBit Addr = 1 << 63
	// ContextShift is where the context starts in an Addr.
	ContextShift = 32
)

// entry returns the handle that the address vector knows a by.
func (a Addr) entry() Addr { return a &^ (math.MaxUint16 << ContextShift) }

func (a Addr) context() uint16 { return uint16(a >> ContextShift) }

func (a Addr) at(context uint16) Addr { return a | Addr(context)<<ContextShift }

// Flags qualify requests and entries. The values are those of the public API.
type Flags uint64

// The flags.
const (
	Msg              Flags = 1 << 1
	RMA              Flags = 1 << 2
	Tagged           Flags = 1 << 3
	Atomic           Flags = 1 << 4
	Read             Flags = 1 << 8
	Write            Flags = 1 << 9
	Recv             Flags = 1 << 10
	Send             Flags = 1 << 11
	RemoteRead       Flags = 1 << 12
	RemoteWrite      Flags = 1 << 13
	MultiRecv        Flags = 1 << 16
	RemoteData       Flags = 1 << 17
	More             Flags = 1 << 18
	Peek             Flags = 1 << 19
	Fence            Flags = 1 << 21
	Report           Flags = 1 << 24
	Inject           Flags = 1 << 25
	InjectComplete   Flags = 1 << 26
	TransmitComplete Flags = 1 << 27
	DeliveryComplete Flags = 1 << 28
	Discard          Flags = 1 << 58
	Claim            Flags = 1 << 59
	Silent           Flags = 1 << 62

	// hasOp marks a posted receive whose context is the id of an op.
	hasOp Flags = 1 << 61

	kindFlags = Msg | Tagged
	// serviceFlags say what an operation asks of its target.
	serviceFlags = kindFlags | RMA | Atomic | Read | Write
	ackFlags     = TransmitComplete | DeliveryComplete
	// shapeFlags say what a request is. One with no others gets the default flags.
	shapeFlags = kindFlags | RemoteData | More | Fence
	sendFlags  = shapeFlags | Report | Silent | Inject | InjectComplete | ackFlags
	recvFlags  = kindFlags | More | Report | Silent | MultiRecv | Peek | Claim | Discard
)

// A Request describes one operation. The engine keeps no reference to it or to
// the slice Bufs.
type Request struct {
	Buf      []byte
	Bufs     [][]byte
	Peer     Addr
	Tag      uint64
	Ignore   uint64
	Data     uint64
	Context  uint64
	Flags    Flags
	Defaults Flags // join Flags that say only what the request is
}

// With returns f with the defaults, if it says only what a request is.
func (f Flags) With(defaults Flags) Flags {
	if f&^shapeFlags == 0 {
		return f | defaults
	}
	return f
}

// An Entry is the outcome of an operation.
type Entry struct {
	Context uint64
	Flags   Flags
	Len     int
	Buf     []byte
	Tag     uint64
	Data    uint64
	From    Addr
	Failure *Failure
}

// A Failure is the error part of an Entry.
type Failure struct {
	Err       error
	Name      string // the peer's, if known
	Committed bool   // the send may have arrived, or the receive consumed a message
	Overflow  int    // bytes that did not fit
}
