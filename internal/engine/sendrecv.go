package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/errno"
)

// SendRecv is Send and Recv, both started before either is waited for.
func (e *Endpoint) SendRecv(ctx context.Context, s, r *Request, result *Entry) *Failure {
	if err := e.enter(ctx); err != nil {
		return &Failure{Err: err}
	}
	defer e.w.unlock()
	var (
		out *op
		err error
	)
	if flags, c := e.plainSend(s); c != nil {
		out = c.sendNow(s, flags, true)
	} else if out, err = e.send(s, true); err != nil {
		return &Failure{Err: err}
	}
	if out == nil && e.takeAnswer(r, result) {
		return nil
	}
	in := e.postPlain(r, true)
	if in == nil {
		if in, err = e.recv(r, blockingCall); err != nil {
			// A peer with the same fault would never take the message.
			if in, result.Failure = nil, (&Failure{Err: err}); out != nil && !out.done {
				out.abort(errno.Canceled)
			}
		}
	}
	var sent Entry
	if out != nil {
		e.complete(ctx, out, &sent)
	}
	if in != nil {
		if sent.Failure != nil && !in.done {
			in.abort(errno.Canceled)
		}
		e.complete(ctx, in, result)
	}
	return sent.Failure
}
