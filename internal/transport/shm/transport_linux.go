//go:build !portable

package shm

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

const (
	// epollEvery spaces out, in passes, the one system call of a spinning reader.
	epollEvery = 2048
	// keepHot is how many idle rings stay in the poll set. The rest ring the doorbell.
	keepHot = 8
	// coolEvery is how long a ring must be idle for that. A doorbell is heard some tens of microseconds late.
	coolEvery = time.Millisecond
)

// A Transport is the set of rings on one loop.
type Transport struct {
	loop      *loop.Loop
	hot       []*conn // the poll set
	round     round
	passes    uint
	cooledAt  time.Duration
	bulkUsers int
	spare     spare

	polled bool          // Poll or Arm is sure to be called soon
	owed   *conn         // the latest of those that have published without a fence
	fence  atomic.Uint32 // changed only for the ordering that this brings
}

// Opener returns what opens the transport, or nil if this system has none.
func Opener() transport.Opener {
	return func(l *loop.Loop) transport.Transport { return &Transport{loop: l} }
}

func (*conn) Traits() transport.Traits {
	return transport.Traits{Name: Name, Eager: 64 << 10, Unmapped: 256 << 10, Chunk: 1 << 20, Batch: 1, Durable: true, Descriptor: true}
}

// Poll implements [transport.Transport].
func (t *Transport) Poll() bool {
	asked := t.owed
	if asked != nil {
		if t.checkSleepers(); t.loop.Hurry || !asked.expectsAnswer() {
			asked = nil
		}
	}
	if t.loop.Woken = 0; t.round.isCut {
		t.round.resume(t.loop.Clock())
	}
	busy := false
	// A ring that is skipped because the set has changed is seen next time.
	for i := 0; i < len(t.hot); i++ { //nolint:intrange // handlers change the set
		c := t.hot[i]
		if c.r.owes() {
			c.report() // now rather than before, when a caller was waiting for what it had taken
		}
		if c.r.trailing {
			c.r.lag(len(t.hot))
		}
		if c != asked && c.r.IsReady() {
			if i+1 < len(t.hot) && !t.hot[i+1].r.trailing {
				sys.Prefetch(t.hot[i+1].r.Bytes(2 * line)) // so that the rings' lines cross together
			}
			c.take()
			c.active, c.r.trailing, busy = true, c.r.Seen != 0, true
		}
		if c.w.blocked && c.unblock() {
			c.active, busy = true, true
		}
		if busy && t.round.isEnough(t.loop.Woken) {
			t.round.cut(t.hot, i+1, t.loop.Clock())
			break
		}
	}
	if t.passes += uint(len(t.hot)/keepHot) + 1; t.passes >= epollEvery || len(t.hot) == 0 {
		if t.passes = 0; len(t.hot) > 0 && t.loop.Clock()-t.cooledAt > coolEvery {
			t.cool()
		}
		t.round.relax()
		busy = t.loop.Poll() || busy
	}
	return asked != nil && asked.t != nil && asked.takeAnswer(!busy) || busy
}

// checkSleepers wakes the readers that fell asleep just as they were written to.
func (t *Transport) checkSleepers() {
	t.fence.Add(1)
	for c := t.owed; c != nil; c = t.owed {
		t.owed, c.nextOwed = c.nextOwed, nil
		c.w.EndRun()
		c.rouse(c.w.Asleep)
	}
}

// heat puts c in the poll set.
func (t *Transport) heat(c *conn) {
	if c.active = true; !c.hot {
		t.addHot(c)
	}
}

func (t *Transport) addHot(c *conn) {
	c.hot, t.hot = true, append(t.hot, c)
	c.tellPolled(t.loop.Polled)
}

// chill takes c out of the poll set.
func (t *Transport) chill(c *conn) {
	if c.hot {
		c.hot = false
		i := slices.Index(t.hot, c)
		t.hot = slices.Delete(t.hot, i, i+1)
	}
}

// cool drops rings that have been idle since the last time.
func (t *Transport) cool() {
	t.cooledAt = t.loop.Clock()
	surplus := len(t.hot) - keepHot
	t.hot = slices.DeleteFunc(t.hot, func(c *conn) bool {
		if !c.active {
			c.settle()
		}
		if surplus > 0 && !c.active && c.arm() {
			surplus--
			c.hot = false
		}
		c.active = false
		return !c.hot
	})
}

// Arm implements [transport.Transport].
func (t *Transport) Arm() bool {
	if t.polled = false; t.owed != nil {
		t.checkSleepers()
	}
	if t.round.goesOn(t.hot) {
		return false // and rings that wait for their turn do not count as idle
	}
	if len(t.hot) > keepHot {
		t.cool()
	}
	for _, c := range t.hot {
		if !c.arm() {
			return false
		}
	}
	return true
}

// Disarm implements [transport.Transport].
func (t *Transport) Disarm() {
	t.polled = true
	for _, c := range t.hot {
		c.disarm()
	}
}

// Adopt implements [transport.Transport].
func (t *Transport) Adopt(link transport.Conn, h transport.Handler) error {
	c, ok := link.(*conn)
	if !ok {
		link.Close()
		return errno.Invalid.With("the connection is of another provider")
	}
	if err := t.loop.Watch(&c.watch, loop.Readable); err != nil {
		c.Close()
		return err
	}
	c.t, c.h = t, h
	t.heat(c)
	return nil
}

// Close implements [transport.Transport].
func (t *Transport) Close() { t.spare.release() }
