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
	out, err := e.send(s, true)
	if err != nil {
		return &Failure{Err: err}
	}
	in, err := e.recv(r, blockingCall)
	if err != nil {
		// A peer with the same fault would never take the message.
		if result.Failure = (&Failure{Err: err}); out != nil && !out.done {
			out.abort(errno.Canceled)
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
