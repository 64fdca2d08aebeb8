package rpc

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A callContext is that of [context.WithCancelCause], which it makes only if a handler waits for it or derives from it.
type callContext struct {
	ended atomic.Bool

	mu     sync.Mutex // guards the rest
	cause  error
	made   context.Context
	cancel context.CancelCauseFunc
}

func (c *callContext) stop(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended.Load() {
		c.cause = cause
		if c.ended.Store(true); c.cancel != nil {
			c.cancel(cause)
		}
	}
}

func (c *callContext) real() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.made == nil {
		if c.made, c.cancel = context.WithCancelCause(context.Background()); c.ended.Load() {
			c.cancel(c.cause)
		}
	}
	return c.made
}

func (c *callContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (c *callContext) Done() <-chan struct{}       { return c.real().Done() }
func (c *callContext) Value(key any) any           { return c.real().Value(key) }

func (c *callContext) Err() error {
	if !c.ended.Load() {
		return nil
	}
	return c.real().Err()
}
