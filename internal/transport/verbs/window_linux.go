//go:build !portable

package verbs

import (
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
)

// A window exports a buffer that lies in a pool. The pool's own key would show the peer all of that.
// The request that binds it goes ahead of the offer in the send queue, and so takes effect first.
type window struct {
	on     *pin
	mw     rdma.Window // nil once closed; guarded by the pin's lock
	place  transport.Place
	inPin  list.Node[window]
	conn   *conn // nil once that has let go of it
	inConn list.Node[window]
	bound  uint64 // how many of the connection's requests have ended when it is
}

func (c *conn) Shares() bool { return c.qp != nil && c.realm.info.Windows }

func (c *conn) Share(pool transport.Pin, b memory.Run) transport.Pin {
	p, _ := pool.(*pin)
	if p == nil || !c.usable() || !c.Shares() || c.room() <= 0 || b.Len() > rdma.MaxWindow {
		return nil
	}
	if p = p.bindable(); p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mr == nil {
		return nil
	}
	mw, err := c.realm.NewWindow()
	if err != nil {
		return nil
	}
	at := p.rangeOf(b)
	w := &window{on: p, mw: mw, place: transport.Place{Addr: at.Addr, Key: uint64(mw.Key())}, conn: c}
	p.windows.Push(&w.inPin, w)
	c.windows.Push(&w.inConn, w)
	c.add(rdma.Send{Op: rdma.OpBind, Window: mw, MR: p.mr, Range: at}, request{})
	w.bound = c.done + uint64(c.requests.Len())
	c.post(true)
	return w
}

// bindable returns the pin that takes the windows on p, or nil. One with remote rights has to
// end when its region does, which windows would prevent, so it has a twin without any.
// That counts as locked again, so it is made only where such memory is plentiful.
func (p *pin) bindable() *pin {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.access&rdma.Bindable != 0 {
		return p
	}
	if r := p.realm; p.twin == nil && p.mr != nil && (p.mem.IsDevice() || r.budget.isPlentiful(uint64(p.mem.Len()))) {
		if p.twin, _ = r.lend(p.mem, p.mem.Addr(), rdma.Bindable); p.twin == nil {
			p.twin = new(pin) // so as not to try again
		}
	}
	return p.twin
}

func (w *window) Place() transport.Place { return w.place }

func (w *window) Unpin() {
	if c := w.conn; c != nil {
		c.awaitBind(w)
		c.windows.Remove(&w.inConn)
		w.conn = nil
	}
	p := w.on
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.close(); p.unwanted && p.windows.Empty() {
		p.free()
	}
}

// close is called under the lock of w's pin. If the device keeps w, it keeps that too.
func (w *window) close() {
	if w.mw == nil {
		return
	}
	if w.mw.Close() != nil {
		stuck.Store(w.on, true)
		return
	}
	w.mw = nil
	w.on.windows.Remove(&w.inPin)
}

// awaitBind returns once the device has bound w or never will. Otherwise it might bind the next owner of the key.
func (c *conn) awaitBind(w *window) {
	for p := newPatience(); c.done < w.bound && c.err == nil; {
		if c.collect(); c.done < w.bound && !p.wait() {
			c.fail(errUnanswered)
		}
	}
	if c.done < w.bound && c.qp.Break() != nil {
		c.stuck = true
	}
}

// closeWindows comes before the end of c's queue pair, which some drivers keep for as long as a window is on it.
func (c *conn) closeWindows() {
	for w := range c.windows.All {
		w.Unpin()
	}
}
