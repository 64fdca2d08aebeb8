package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weft-fabric/weft"
)

// A call is an operation that can be made either way: posted or blocking.
type call struct {
	weft.Op
	verb   weft.Flags // Send, Recv, Read, Write or Atomic
	remote weft.RemoteRegion
	update weft.Update

	blocking bool
	fickle   bool // it is canceled at about the time that it takes
}

// vary picks how c is made.
func (c call) vary() call {
	c.blocking, c.fickle = rand.N(3) == 0, rand.N(16) == 0
	return c
}

// An outcome is how a call has ended.
type outcome struct {
	weft.Message
	err       error // nil if it was canceled on purpose
	canceled  bool
	committed bool // it has had its effect, or may have
}

func (c *call) post(ep *weft.Endpoint) error {
	switch c.verb {
	case weft.Send:
		return ep.PostSend(&c.Op)
	case weft.Recv:
		return ep.PostRecv(&c.Op)
	case weft.Write:
		return ep.PostWrite(&c.Op, c.remote)
	case weft.Read:
		return ep.PostRead(&c.Op, c.remote)
	}
	return ep.PostAtomic(&c.Op, c.update, c.remote)
}

func (c *call) block(ctx context.Context, ep *weft.Endpoint) (none weft.Message, err error) {
	switch c.verb {
	case weft.Send:
		return none, ep.SendOp(ctx, &c.Op)
	case weft.Recv:
		return ep.RecvOp(ctx, &c.Op)
	case weft.Write:
		return none, ep.WriteOp(ctx, &c.Op, c.remote)
	case weft.Read:
		return none, ep.ReadOp(ctx, &c.Op, c.remote)
	}
	return none, ep.Atomic(ctx, c.Peer, c.remote, 0, c.update)
}

// start makes a call, and returns the function that waits for its outcome.
func (m *member) start(ctx context.Context, c call) func() outcome {
	m.tamper(&c)
	ctx, cancel := context.WithCancel(ctx)
	if c.fickle {
		time.AfterFunc(rand.N(time.Microsecond<<rand.N(10)), cancel)
	}
	done := make(chan weft.Completion, 1)
	if c.blocking {
		msg, err := c.block(ctx, m.ep)
		done <- weft.Completion{Message: msg, Err: err}
	} else {
		c.Context = m.contexts.Add(1)
		m.waiting.Store(c.Context, done)
		if err := c.post(m.ep); err != nil {
			m.complete(weft.Completion{Context: c.Context, Err: err})
		}
	}
	spare := context.AfterFunc(ctx, func() { _ = m.ep.Cancel(c.Context) }) // it may be too late
	return func() outcome {
		defer cancel()
		defer spare()
		return m.settle(&c, <-done)
	}
}

func (m *member) settle(c *call, done weft.Completion) outcome {
	o := outcome{Message: done.Message, err: done.Err, committed: done.Err == nil}
	if failure, ok := errors.AsType[*weft.Error](o.err); ok {
		o.committed = failure.Committed
	}
	switch {
	case c.fickle && errors.Is(o.err, weft.ErrCanceled):
		o.err, o.canceled = nil, true
		m.count(Traffic{Canceled: 1})
	case o.err == nil && c.verb != weft.Recv:
		m.count(Traffic{Operations: 1, Bytes: uint64(len(c.Buf) + len(c.update.Operand))})
	}
	return o
}

// reap hands out completions until the endpoint is closed.
func (m *member) reap() {
	for batch := make([]weft.Completion, 16); ; {
		n, err := m.ep.CompletionQueue().Wait(context.Background(), batch)
		if err != nil {
			return
		}
		for _, c := range batch[:n] {
			m.complete(c)
		}
	}
}

func (m *member) complete(c weft.Completion) {
	if done, ok := m.waiting.LoadAndDelete(c.Context); ok {
		done.(chan weft.Completion) <- c
	} else {
		m.fault(Repeated, m.self, fmt.Sprintf("a completion for no operation under way: %s, error %v", c.Flags, c.Err))
	}
}
