package weft

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
)

// A Counter counts the operations that succeed, and apart from them those that
// fail, whether or not they make completions. It can start operations: see
// [Op.Trigger].
type Counter struct {
	counter complete.Counter // first, since the engine takes an Op's for this
	domain  *Domain
}

// NewCounter returns a counter at zero.
func (d *Domain) NewCounter() (*Counter, error) {
	if err := d.users.add(); err != nil {
		return nil, opError("open counter", Address{}, err)
	}
	return &Counter{domain: d}, nil
}

// NewByteCounter returns a counter to which a success adds its bytes instead of one: those that were
// sent, received, read or written, or the size of what an atomic operation has acted on.
// Any failure that [Counter.Errors] or Wait has not told of cancels the operations that it would trigger, and calls the functions that wait for it.
func (d *Domain) NewByteCounter() (*Counter, error) {
	c, err := d.NewCounter()
	if err == nil {
		c.counter.Bytes = true
	}
	return c, err
}

// BindCounter has c count some of ep's events, each of which can have one counter:
// its own operations by [Send], [Recv], [Read] and [Write], and those of its
// peers by [RemoteRead] and [RemoteWrite]. An atomic operation counts as a read
// if it returns old values, and else as a write. A peek does not count, nor does
// an access that was refused at this end. A peer's read counts once it no longer
// needs the region, also if the peer has canceled it.
func (ep *Endpoint) BindCounter(c *Counter, events Flags) error {
	return ep.bind(func() error {
		if err := ep.domain.owns(c); err != nil {
			return err
		}
		if events == 0 || events&^(Send|Recv|Read|Write|RemoteRead|RemoteWrite) != 0 {
			return errno.Invalid.With("a counter cannot count " + events.String())
		}
		return ep.engine.BindCounter(&c.counter, engine.Flags(events))
	})
}

func (d *Domain) owns(c *Counter) error {
	switch {
	case c == nil:
		return errNil
	case c.domain != d:
		return errOtherDomain
	}
	return nil
}

// Value makes progress on the bound endpoints and returns the count of successes.
func (c *Counter) Value() uint64 { return c.counter.Read() }

// Errors returns the count of failures.
func (c *Counter) Errors() uint64 { return c.counter.ReadErrors() }

// Add adds n to the count of successes.
func (c *Counter) Add(n uint64) { c.counter.Add(n, 0) }

// AddErrors adds n to the count of failures.
func (c *Counter) AddErrors(n uint64) { c.counter.Add(0, n) }

// Set replaces the count of successes.
func (c *Counter) Set(n uint64) { c.counter.Set(n) }

// SetErrors replaces the count of failures.
func (c *Counter) SetErrors(n uint64) { c.counter.SetErrors(n) }

// Wait blocks until the count of successes is at least threshold, or ctx ends.
// So as not to wait for what has failed, it returns [ErrIO] if there is a failure
// that neither Errors nor an earlier Wait has told of.
func (c *Counter) Wait(ctx context.Context, threshold uint64) error {
	return opError("wait", Address{}, c.counter.Wait(ctx, threshold))
}

// AfterFunc has f called once the successes and failures together are at least threshold. The calls of
// one counter are made in turn by a goroutine of their own, by threshold and then in the order asked for, so f should not block.
// Stop reports whether it has kept f from being called.
func (c *Counter) AfterFunc(threshold uint64, f func()) (stop func() bool, err error) {
	stop, err = c.counter.AfterFunc(threshold, f)
	return stop, opError("wait", Address{}, err)
}

// WaitFD is like [CompletionQueue.WaitFD]. The descriptor becomes readable when
// a count changes.
func (c *Counter) WaitFD() (int, error) {
	fd, err := c.counter.FD()
	return fd, opError("get wait descriptor", Address{}, err)
}

// TryWait prepares for a wait on the descriptor. It returns [ErrAgain] if a count
// has changed since it was last called.
func (c *Counter) TryWait() error { return opError("try wait", Address{}, c.counter.TryWait()) }

// Close closes c and ends all waits. It fails with [ErrBusy] while an endpoint or
// region is bound to c, or an operation or function waits for it.
func (c *Counter) Close() error { return c.domain.release("counter", c.counter.Close()) }

// later accepts the operation of the given name, to start on op's trigger.
func (ep *Endpoint) later(name string, op *Op, defaults Flags, a *request.Access) error {
	if op.Trigger.domain != ep.domain {
		return opError(name, Address{}, errOtherDomain)
	}
	d := &engine.Deferred{
		Request: *op.request(), Defaults: engine.Flags(defaults), Access: a,
		Recv: name == "receive", Counter: &op.Trigger.counter, Threshold: op.Threshold,
	}
	return opError(name, Address{}, ep.engine.Defer(d))
}
