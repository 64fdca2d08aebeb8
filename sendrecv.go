package weft

import (
	"context"
	"errors"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

// SendRecv is [Endpoint.SendOp] and [Endpoint.RecvOp] at once, so peers that
// each send before they receive do not wait for each other, however long the
// messages. It returns when both have ended. If the send fails or the receive
// is refused, the other is canceled. The error is then the send's, joined with the
// receive's if that was refused or lost a message. The buffers must not overlap.
func (ep *Endpoint) SendRecv(ctx context.Context, send, recv *Op) (msg Message, err error) {
	if recv.Flags&Claim != 0 {
		return msg, opError("receive", Address{}, errno.Invalid.With("a blocking call claims by Probe"))
	}
	if err = send.immediate(); err == nil {
		err = recv.immediate()
	}
	if err != nil {
		return msg, opError("send", Address{}, err)
	}
	failure, receiving := ep.engine.SendRecv(ctx, send.request(), recv.request(), engine.Flags(ep.txFlags), msg.inEngine())
	if failure == nil && receiving == nil {
		return msg, nil
	}
	err = ep.provider.failure("receive", receiving)
	switch {
	case failure == nil:
		return msg, err
	case err == nil, !receiving.Committed && (errors.Is(err, ErrCanceled) || errors.Is(err, failure.Err)):
		return msg, ep.provider.failure("send", failure)
	}
	return msg, errors.Join(err, ep.provider.failure("send", failure))
}
