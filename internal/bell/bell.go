// Package bell wakes whoever waits for a queue: goroutines, and outside event
// loops that watch a descriptor.
package bell

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/errno"
)

// A Bell belongs to one queue. Its methods may be called at the same time.
type Bell struct {
	token   chan struct{}
	closed  chan struct{}
	waiters atomic.Int32
	armed   atomic.Bool // the descriptor is to become readable

	mu   sync.Mutex // guards pipe
	pipe *pipe      // made on first use
}

// ErrClosed is returned once the bell's queue is closed.
var ErrClosed = errno.BadState.With("the queue is closed")

// New returns a silent bell.
func New() *Bell {
	return &Bell{token: make(chan struct{}, 1), closed: make(chan struct{})}
}

// Ring wakes one waiter, now or when it comes, and the descriptor if armed.
func (b *Bell) Ring() {
	b.pass()
	if b.armed.Load() && b.armed.Swap(false) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.pipe != nil {
			b.pipe.fill()
		}
	}
}

func (b *Bell) pass() {
	select {
	case b.token <- struct{}{}:
	default:
	}
}

// Await calls look, and again after each ring, until it reports true.
func (b *Bell) Await(ctx context.Context, look func() bool) error {
	b.waiters.Add(1)
	defer func() {
		// One ring may stand for more than this waiter took.
		if b.waiters.Add(-1) > 0 {
			b.pass()
		}
	}()
	for !look() {
		select {
		case <-b.token:
		case <-b.closed:
			if look() {
				return nil
			}
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// FD returns the descriptor, which the bell owns.
func (b *Bell) FD() (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Closed() {
		return -1, ErrClosed
	}
	if b.pipe == nil {
		p, err := newPipe()
		if err != nil {
			return -1, err
		}
		b.pipe = p
	}
	return b.pipe.read, nil
}

// Arm makes the descriptor unreadable until the next ring. The caller must
// look at its queue afterwards.
func (b *Bell) Arm() error {
	if _, err := b.FD(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pipe == nil {
		return ErrClosed
	}
	b.pipe.drain()
	b.armed.Store(true)
	return nil
}

// Closed reports whether Close has been called.
func (b *Bell) Closed() bool {
	select {
	case <-b.closed:
		return true
	default:
		return false
	}
}

// Close ends every wait and closes the descriptor. It may be called once.
func (b *Bell) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if close(b.closed); b.pipe != nil {
		b.pipe.close()
		b.pipe = nil
	}
}
