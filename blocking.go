package weft

import (
	"cmp"
	"context"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

// Send sends buf as a tagged message, and returns once that would arrive even if this
// process exited. Between hosts that takes a round trip. A datagram has only left by
// then. It has no tag, so on a DGRAM endpoint that must be zero, also in [Endpoint.Recv].
//
// If ctx ends first, the send is canceled, and [Error.Committed] says whether the
// message may arrive all the same. Either way buf is free when Send returns.
func (ep *Endpoint) Send(ctx context.Context, to Peer, tag uint64, buf []byte) error {
	var r engine.Request
	r.Buf, r.Peer, r.Tag, r.Flags = buf, engine.Addr(to), tag, ep.plain
	if failure := ep.engine.Send(ctx, &r, engine.Flags(ep.txFlags)); failure != nil {
		return ep.provider.failure("send", failure)
	}
	return nil
}

// SendOp is the blocking form of [Endpoint.PostSend], for what Send cannot say.
// It makes no completion.
func (ep *Endpoint) SendOp(ctx context.Context, op *Op) error {
	if err := op.immediate(); err != nil {
		return opError("send", Address{}, err)
	}
	return ep.provider.failure("send", ep.engine.Send(ctx, op.request(), engine.Flags(ep.txFlags)))
}

// Recv receives a message with the given tag into buf, from one peer or from
// [AnyPeer]. The message's From can always be answered, even if the sender is in
// no address vector and could not be dialed.
//
// If ctx ends before a message has matched, none is consumed. If Recv fails
// after that, as with [ErrTruncated], the error is [Error.Committed] and the
// message that was consumed is described all the same. Either way buf is free
// when Recv returns.
func (ep *Endpoint) Recv(ctx context.Context, from Peer, tag uint64, buf []byte) (msg Message, err error) {
	// Neither struct is copied: reading one whole just after writing its fields stalls the processor.
	var r engine.Request
	r.Buf, r.Peer, r.Tag, r.Flags = buf, engine.Addr(from), tag, ep.plain
	if failure := ep.engine.Recv(ctx, &r, msg.inEngine(), nil); failure != nil {
		err = ep.provider.failure("receive", failure)
	}
	return msg, err
}

// RecvOp is the blocking form of [Endpoint.PostRecv], for what Recv cannot say.
// It makes no completion, and takes neither [MultiRecv] nor [Claim]: to claim a
// message, use [Endpoint.Probe].
func (ep *Endpoint) RecvOp(ctx context.Context, op *Op) (msg Message, err error) {
	if op.Flags&Claim != 0 {
		return Message{}, opError("receive", Address{}, errno.Invalid.With("a blocking call claims by Probe"))
	}
	if err := op.immediate(); err != nil {
		return Message{}, opError("receive", Address{}, err)
	}
	err = ep.recv(ctx, op.request(), &msg)
	return msg, err
}

func (ep *Endpoint) recv(ctx context.Context, r *engine.Request, msg *Message) error {
	return ep.provider.failure("receive", ep.engine.Recv(ctx, r, msg.inEngine(), nil))
}

// A Pending is a message that [Endpoint.Probe] has set aside. It takes up room
// in the endpoint's budget until its Recv or Discard is called.
type Pending struct {
	Message
	ep      *Endpoint
	claimed engine.Claimed
}

// Probe waits for a message whose tag equals tag in the bits that ignore does
// not have, and sets it aside: no other receive or probe will get it. The caller
// can then size a buffer by its Len.
func (ep *Endpoint) Probe(ctx context.Context, from Peer, tag, ignore uint64) (Pending, error) {
	p, r := Pending{ep: ep}, engine.Request{Peer: engine.Addr(from), Tag: tag, Ignore: ignore, Flags: engine.Tagged}
	if failure := ep.engine.Recv(ctx, &r, p.inEngine(), &p.claimed); failure != nil {
		return Pending{}, ep.provider.failure("receive", failure)
	}
	return p, nil
}

// Context returns a context that ends with the connection that the message came on, and is the same for
// all messages of that. Once the handle leads to another connection, as to the peer's successor, a reply with it fails.
// Unlike that of [Endpoint.PeerContext], it does not wait for messages to be received.
func (p Pending) Context() context.Context { return cmp.Or(p.claimed.Connected, context.Background()) }

// Recv receives the message into buf, as [Endpoint.Recv] does. If it fails
// without [Error.Committed], the message is still pending.
func (p Pending) Recv(ctx context.Context, buf []byte) (Message, error) {
	return p.redeem(ctx, &Op{Buf: buf})
}

// RecvDevice is [Pending.Recv] into a device's memory.
func (p Pending) RecvDevice(ctx context.Context, buf DeviceBuffer) (Message, error) {
	return p.redeem(ctx, &Op{Device: buf})
}

// Discard drops the message. To its sender it counts as received.
func (p Pending) Discard() error {
	_, err := p.redeem(context.Background(), &Op{Flags: Discard})
	return err
}

func (p Pending) redeem(ctx context.Context, op *Op) (msg Message, err error) {
	if p.ep == nil {
		return Message{}, opError("receive", Address{}, errno.NoEntry.With("no message is pending"))
	}
	op.Context, op.Flags = p.claimed.ID, op.Flags|Tagged|Claim
	err = p.ep.recv(ctx, op.request(), &msg)
	return msg, err
}
