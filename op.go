package weft

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
)

// An Op describes an operation. The Op and its Bufs slice can be reused
// as soon as the call returns. The bytes cannot, until the operation has ended.
type Op struct {
	Buf  []byte   // the message, or the room for it
	Bufs [][]byte // instead of Buf: its pieces, as many as the iov limit allows

	// Peer is where a send goes. On a receive it is the only sender to match, or
	// AnyPeer. A directed receive connects to its peer, and fails if that is gone.
	Peer Peer

	Tag    uint64 // needs the flag Tagged; untagged and tagged messages never match each other
	Ignore uint64 // the bits of Tag that a receive does not compare
	Data   uint64 // goes to the receiver's completion, given the flag RemoteData

	// Context comes back in the completion, and names the operation to Cancel.
	Context uint64

	// Flags with nothing but Tagged, RemoteData, More and Fence gain the endpoint's
	// default flags.
	Flags Flags

	// Trigger, if not nil, holds a posted operation back until that counter's
	// value is at least Threshold. Those with lower thresholds start first, and
	// equal ones in the order posted. If the threshold would have been reached but
	// for failures that the caller had not been told of by the counter when it
	// posted, the operation fails with [ErrCanceled].
	Trigger   *Counter
	Threshold uint64

	// Device, instead of Buf, is memory such as a GPU's. It goes with neither [Inject] nor
	// [MultiRecv], nor with atomic operations, and a completion's Buf is then nil.
	Device DeviceBuffer

	// Counter, if not nil, counts the operation instead of the counter that is bound to the endpoint.
	// It may be of any domain, and cannot be closed until the operation has ended.
	Counter *Counter
}

func (op *Op) request() *engine.Request { return sys.Alias[engine.Request](op) }

// PostSend starts a send. If it returns nil, the send will end in exactly one
// completion, unless it succeeds with its completion suppressed. It returns
// [ErrAgain] if the transmit queue is full.
//
// A send succeeds once the message would arrive even if this process exited, which
// between hosts takes an acknowledgement. With [Inject] it does not wait for that, and with
// [TransmitComplete] or [DeliveryComplete] it waits until the peer's endpoint has it.
// One with [MatchComplete], or longer than the provider's eager limit, also waits for a matching receive,
// as may any to a peer on C libfabric.
//
// For a caller that has been polling right after it posts, sends posted back to back
// are held until the next poll, to share a system call or a packet. So is any send flagged [More].
func (ep *Endpoint) PostSend(op *Op) error {
	if op.Trigger != nil {
		return ep.later("send", op, ep.txFlags, nil)
	}
	if err := ep.engine.PostSend(op.request(), engine.Flags(ep.txFlags)); err != nil {
		return opError("send", Address{}, err)
	}
	return nil
}

// PostRecv starts a receive, as PostSend does a send. It takes the earliest
// waiting message that it matches, or else the next to arrive. A message longer
// than the buffer fills it and ends the receive with [ErrTruncated].
//
// With [Peek] it only reports on a waiting message, or fails with [ErrNoMessage].
// Peek | [Discard] drops that message. Peek | [Claim] sets it aside for a receive
// with the same Context and the flag Claim, or Claim | Discard.
//
// With [MultiRecv] the buffer takes messages end to end, until less than
// [Endpoint.MinMultiRecv] is left or the next does not fit. One longer than the
// whole buffer is truncated. A long message may complete after later ones.
//
// With [CapSourceErr], a message from a sender that is not in the address vector
// is received, but completes with [ErrAddrNotAvail] and the address to insert in
// [Error.Addr]. The blocking calls give such a sender a handle instead.
func (ep *Endpoint) PostRecv(op *Op) error {
	if op.Trigger != nil {
		return ep.later("receive", op, ep.rxFlags, nil)
	}
	if err := ep.engine.PostRecv(op.request(), engine.Flags(ep.rxFlags)); err != nil {
		return opError("receive", Address{}, err)
	}
	return nil
}

// Cancel ends one posted operation that has the given context, with [ErrCanceled].
// A canceled receive has consumed nothing. A canceled send says in
// [Error.Committed] whether it may have arrived.
//
// Cancel returns [ErrNoEntry] if it is too late: the operation has ended, is a
// receive or read whose bytes are arriving, or has been injected or copied out.
func (ep *Endpoint) Cancel(context uint64) error {
	return opError("cancel", Address{}, ep.engine.Cancel(context))
}

// Room returns how many more sends and receives can be posted before [ErrAgain].
// Blocking calls take none of it.
func (ep *Endpoint) Room() (sends, recvs int) { return ep.engine.Room() }

// MinMultiRecv returns the room below which a multi-receive buffer is released.
// It starts at 64 bytes.
func (ep *Endpoint) MinMultiRecv() int { return ep.engine.MinMultiRecv() }

// SetMinMultiRecv changes MinMultiRecv.
func (ep *Endpoint) SetMinMultiRecv(n int) error { return setMinMultiRecv(ep.engine, n) }

func setMinMultiRecv(e *engine.Endpoint, n int) error {
	if n < 0 {
		return opError("set option", Address{}, errno.Invalid.With(fmt.Sprintf("a minimum of %d bytes", n)))
	}
	e.SetMinMultiRecv(n)
	return nil
}

// immediate refuses a trigger where an operation cannot have one.
func (op *Op) immediate() error {
	if op.Trigger != nil {
		return errno.Invalid.With("only an operation posted to an endpoint can have a trigger")
	}
	return nil
}
