package engine

import (
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/request"
)

// Names that the engine's parts define.
type (
	// An Addr is a handle on a peer.
	Addr = av.Addr
	// A Request describes one operation.
	Request = request.Request
	// Flags qualify requests and entries.
	Flags = complete.Flags
	// An Entry is the outcome of an operation.
	Entry = complete.Entry
	// A Failure is the error part of an Entry.
	Failure = complete.Failure
)

// The flags.
const (
	Msg              = request.Msg
	RMA              = request.RMA
	Tagged           = request.Tagged
	Atomic           = request.Atomic
	Read             = request.Read
	Write            = request.Write
	Recv             = request.Recv
	Send             = request.Send
	RemoteRead       = request.RemoteRead
	RemoteWrite      = request.RemoteWrite
	MultiRecv        = request.MultiRecv
	RemoteData       = request.RemoteData
	More             = request.More
	Peek             = request.Peek
	Fence            = request.Fence
	Report           = request.Report
	Inject           = request.Inject
	InjectComplete   = request.InjectComplete
	TransmitComplete = request.TransmitComplete
	DeliveryComplete = request.DeliveryComplete
	MatchComplete    = request.MatchComplete
	Discard          = request.Discard
	Claim            = request.Claim
	Silent           = request.Silent

	// hasOp marks a posted receive or a send in flight whose context is the id of an op.
	hasOp = request.Spare
)

// A call is how a request is made.
type call uint8

const (
	// lockingCall is postedCall without the lock held. A function around the one that does
	// the work would add a tenth to the time of a short message.
	lockingCall call = iota
	batchCall        // is postedCall with More
	postedCall
	blockingCall
	probeCall
)
