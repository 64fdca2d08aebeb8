// Package waitobj implements wait objects, which wake whoever waits for a queue:
// goroutines, and outside event loops that watch a descriptor.
package waitobj

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/errno"
)

// An Object belongs to one queue. Its methods may be called at the same time.
type Object struct {
	token   chan struct{}
	closed  chan struct{}
	waiters atomic.Int32
	armed   atomic.Bool // the descriptor is to become readable

	mu   sync.Mutex // guards pipe
	pipe *pipe      // made on first use
}

// ErrClosed is returned once the queue is closed.
var ErrClosed = errno.BadState.With("the queue is closed")

// New returns one that has not been signaled.
func New() *Object {
	return &Object{token: make(chan struct{}, 1), closed: make(chan struct{})}
}

// Signal wakes one waiter, now or when it comes, and the descriptor if armed.
func (o *Object) Signal() {
	o.pass()
	if o.armed.Load() && o.armed.Swap(false) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.pipe != nil {
			o.pipe.fill()
		}
	}
}

func (o *Object) pass() {
	select {
	case o.token <- struct{}{}:
	default:
	}
}

// Await calls look, and again after each signal, until it reports true.
func (o *Object) Await(ctx context.Context, look func() bool) error {
	o.waiters.Add(1)
	defer func() {
		// One signal may stand for more than this waiter took.
		if o.waiters.Add(-1) > 0 {
			o.pass()
		}
	}()
	for !look() {
		select {
		case <-o.token:
		case <-o.closed:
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

// FD returns the descriptor, which o owns.
func (o *Object) FD() (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.Closed() {
		return -1, ErrClosed
	}
	if o.pipe == nil {
		p, err := newPipe()
		if err != nil {
			return -1, err
		}
		o.pipe = p
	}
	return o.pipe.read, nil
}

// Arm makes the descriptor unreadable until the next signal. The caller must
// look at its queue afterwards.
func (o *Object) Arm() error {
	if _, err := o.FD(); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pipe == nil {
		return ErrClosed
	}
	o.pipe.drain()
	o.armed.Store(true)
	return nil
}

// Closed reports whether Close has been called.
func (o *Object) Closed() bool {
	select {
	case <-o.closed:
		return true
	default:
		return false
	}
}

// Close ends every wait and closes the descriptor. It may be called once.
func (o *Object) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if close(o.closed); o.pipe != nil {
		o.pipe.close()
		o.pipe = nil
	}
}
