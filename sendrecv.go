package weft

import (
	"cmp"
	"context"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

// SendRecv is [Endpoint.SendOp] and [Endpoint.RecvOp] at once, so peers that
// each send before they receive do not wait for each other, however long the
// messages. It returns when both have ended. If the send fails, the receive is
// canceled and the error is the send's. The buffers must not overlap.
func (ep *Endpoint) SendRecv(ctx context.Context, send, recv *Op) (msg Message, err error) {
	if recv.Flags&Claim != 0 {
		return msg, opError("receive", Address{}, errno.Invalid.With("a blocking call claims by Probe"))
	}
	if err := cmp.Or(send.immediate(), recv.immediate()); err != nil {
		return msg, opError("send", Address{}, err)
	}
	var s, r engine.Request
	var entry engine.Entry
	send.describe(&s, ep.txFlags)
	recv.describe(&r, 0)
	failure := ep.engine.SendRecv(ctx, &s, &r, &entry)
	if msg.set(&entry); failure != nil {
		return msg, ep.provider.failure("send", failure)
	}
	return msg, ep.provider.failure("receive", entry.Failure)
}
