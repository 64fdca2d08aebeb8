package netconn

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A deadline gives the calls of one direction the context to wait under, whose
// cause is the error for them to return. A context is replaced only once it has
// ended, so moving a deadline allocates nothing and wakes nobody.
type deadline struct {
	current atomic.Pointer[period]

	mu    sync.Mutex // guards the rest, and changes to current
	when  time.Time  // zero for never
	timer *time.Timer
	over  bool
}

// A period lasts until a deadline expires.
type period struct {
	ctx context.Context
	end context.CancelCauseFunc
}

// renew returns the current period, after replacing one that has ended.
func (d *deadline) renew() *period {
	p := d.current.Load()
	if p == nil || p.ctx.Err() != nil {
		p = new(period)
		p.ctx, p.end = context.WithCancelCause(context.Background())
	}
	return p
}

func (d *deadline) context() context.Context { return d.current.Load().ctx }

// set moves the deadline to t. It must be called before any other method.
func (d *deadline) set(t time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.over {
		return
	}
	d.stopTimer()
	if !t.IsZero() {
		now := time.Now()
		left := t.Sub(now)
		if left <= 0 {
			d.current.Load().end(os.ErrDeadlineExceeded)
			return
		}
		// Unlike t, this is sure to be on the timer's clock.
		if d.when = now.Add(left); d.timer == nil {
			d.timer = time.AfterFunc(left, d.expire)
		} else {
			d.timer.Reset(left)
		}
	}
	d.current.Store(d.renew())
}

func (d *deadline) expire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	// The deadline may have moved since the timer fired.
	if !d.when.IsZero() && !time.Now().Before(d.when) {
		d.current.Load().end(os.ErrDeadlineExceeded)
	}
}

// finish fails the calls under way, and all later ones, with err.
func (d *deadline) finish(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.over = true
	d.stopTimer()
	p := d.renew()
	p.end(err)
	d.current.Store(p)
}

func (d *deadline) stopTimer() {
	if d.when = (time.Time{}); d.timer != nil {
		d.timer.Stop()
	}
}

// waitError returns what to report of a wait under ctx that has failed with err.
func waitError(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}
