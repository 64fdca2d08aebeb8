package engine

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// An envelope is what a message says of itself.
type envelope struct {
	flags  Flags // its kind, and RemoteData
	tag    uint64
	data   uint64
	length int
}

// An inbound is a message that could not be delivered as its header arrived:
// it has no receive yet, or not all of its bytes. Its bytes pass in order, into
// its store and, from the match on, into the receive.
type inbound struct {
	envelope
	waiter match.Message      // holds its id, also when it is not queued
	node   list.Node[inbound] // in one of conn's lists until it is whole, and then in its endpoint's
	conn   *conn
	from   *session.Peer
	sender uint64          // the sender's id for it
	place  transport.Place // if it has been exported

	got, want int // bytes that have passed, and bytes agreed on so far
	recv      *op
	err       error // why a claimed message will never be whole

	offer, wantAck bool
	short          bool // it has been offered only for lack of credit
	exported       bool
	sourced        bool // from a device of this host; its store, which it needs for nothing else, says where
	undecided      bool // the sender waits to hear whether more is wanted
	cleared        bool // more has been asked for
	pulling        bool
	reading        bool // a transfer is at a piece of it
	whole          bool // nothing more will come

	// At most one of these holds, and none once it has a receive.
	queued, claimed bool

	store *buffer.Buffer
	small [wire.FreeBytes]byte // the store, if it is enough
}

// incomplete yields the messages of which more is to come. The loop body may end the one that it is given.
func (c *conn) incomplete(yield func(*inbound) bool) {
	for _, l := range [...]*list.List[inbound]{&c.arriving, &c.pulling} {
		for m := range l.All {
			if !yield(m) {
				return
			}
		}
	}
}

// track makes a record of the message whose header is f, for the receive o or none.
func (c *conn) track(f *wire.Frame, env *envelope, o *op) {
	m, id := c.w.messages.Get()
	m.envelope, m.waiter.ID, m.conn, m.from = *env, id, c, c.Hold()
	m.sender, m.want, m.wantAck = f.ID, f.Size, f.Flags&wire.WantAck != 0
	m.offer, m.short = f.Kind == wire.Offer, f.Flags&wire.Short != 0 && env.length <= c.Link.Traits.MaxEager()
	if m.undecided = m.offer; m.offer {
		c.w.messages.List(id, c.offerHash(f.ID))
	}
	if f.Flags&(wire.Sourced|wire.Short) == wire.Sourced {
		_, m.sourced = c.sourceGuard()
	}
	if m.sourced {
		copy(m.newStore(len(f.Source)), f.Source)
	}
	if m.sourced || f.Flags&(wire.Direct|wire.Sourced) == wire.Direct && c.Link.Direct != nil {
		m.exported, m.place = true, transport.Place{Addr: f.Addr, Key: f.Guard, Block: f.Block}
	}
	c.Credit.Hold(wire.Credit{Headers: 1})
	c.arriving.Push(&m.node, m)
	c.Watch()
	switch {
	case o == nil:
		m.shelve()
		m.enqueue()
	case o.probe:
		m.shelve()
		o.probed(m)
	default:
		m.attach(o)
	}
	c.expect(m)
}

// shelve finds a place for the bytes of a message that has no receive.
func (m *inbound) shelve() {
	c := m.conn
	switch {
	case c.Link.Lacks(link.Credit) && !c.Credit.HasRoom(m.want):
		c.stalled = m
		return
	case m.short && m.want < m.length:
		m.fetch()
	}
	m.allocate()
}

// fetch asks for a message that was offered only for lack of credit, and reports whether there is room. Its
// sender must not have to wait for a receive because of how its message and our grant happened to cross.
func (m *inbound) fetch() bool {
	c := m.conn
	if !c.Credit.HasRoom(m.length) {
		c.ep.crowdedOut.Add(&c.inCrowdedOut, c)
		return false
	}
	m.clear(m.want, m.length)
	return true
}

// fetchCrowdedOut follows the return of unused credit, which may be what left no room for such messages.
func (e *Endpoint) fetchCrowdedOut() {
	for c := range e.crowdedOut.All {
		for m := range c.arriving.All {
			if !m.short || !m.queued || !m.undecided || m.want > 0 || m.exported || m.length == 0 || c.Link.Ended {
				continue
			}
			if !m.fetch() {
				return
			}
			m.allocate()
		}
		e.crowdedOut.Remove(&c.inCrowdedOut)
	}
}

func (m *inbound) allocate() {
	if m.want > len(m.small) {
		m.newStore(m.want)
	}
}

func (m *inbound) newStore(size int) []byte {
	m.store = buffer.Get(size)
	m.conn.Credit.Hold(wire.Credit{Bytes: cap(m.store.B)})
	return m.store.B
}

func (m *inbound) stored() []byte {
	if m.store != nil {
		return m.store.B
	}
	return m.small[:]
}

func (m *inbound) releaseStore() {
	if m.store != nil {
		m.conn.Credit.Release(wire.Credit{Bytes: cap(m.store.B)})
		m.store.Release()
		m.store = nil
	}
}

// window returns the place of at most the next n bytes, if they have one.
func (m *inbound) window(n int) []byte {
	switch {
	case m.recv != nil:
		return m.recv.buf.Window(m.got, m.got+n)
	case m.store != nil:
		return m.store.B[m.got : m.got+n]
	}
	return nil
}

// write puts the next bytes in their place.
func (m *inbound) write(b []byte) {
	if m.recv != nil {
		m.recv.buf.CopyIn(m.got, b)
	} else {
		copy(m.stored()[m.got:], b)
	}
}

func (m *inbound) enqueue() {
	m.queued, m.waiter.Tag, m.waiter.From = true, m.tag, &m.from.Source
	m.conn.ep.queuesOf(m.flags).Waiting.Add(&m.waiter)
}

func (m *inbound) dequeue() {
	if m.queued {
		m.queued = false
		m.conn.ep.queuesOf(m.flags).Waiting.Remove(&m.waiter)
	}
}

// deliver gives a message that has waited to the receive o.
func (m *inbound) deliver(o *op) {
	m.dequeue()
	switch {
	case o.probe:
		o.probed(m)
	case m.err != nil:
		m.end(o, m.err)
		m.free()
	default:
		if !m.sourced {
			o.buf.CopyIn(0, m.stored()[:m.got])
			m.releaseStore()
		}
		m.attach(o)
		m.review()
	}
}

// attach makes o the destination of the bytes to come, and asks for them.
func (m *inbound) attach(o *op) {
	c := m.conn
	m.recv, m.claimed = o, false
	o.message, o.stage = m, matched
	c.matched++
	c.unstall(m)
	if !m.undecided {
		return
	}
	switch need := min(m.length, o.buf.Len); {
	case need <= m.want:
		m.undecided = false
	case m.exported && c.mayPull(m):
		m.undecided, m.want = false, need
		c.startPull(m)
	default:
		m.clear(m.want, need)
	}
}

// clear asks the sender for the bytes between two offsets.
func (m *inbound) clear(from, to int) {
	m.undecided, m.cleared, m.want = false, true, to
	m.conn.Emit(&wire.Frame{Kind: wire.Clear, ID: m.sender, Reply: m.waiter.ID, Offset: from, Length: to})
}

// review acts on m if all of its bytes have passed.
func (m *inbound) review() {
	c := m.conn
	if !m.whole {
		if m.undecided || m.got < m.want {
			return
		}
		if m.wantAck || m.offer && !m.cleared {
			c.acknowledge(m.sender, m.recv)
		}
		m.stop()
	}
	if o := m.recv; o != nil {
		if m.cleared || !m.exported {
			c.noteStaged(&o.buf)
		}
		m.end(o, nil)
		m.free()
	}
}

// end ends the receive o, which has consumed m.
func (m *inbound) end(o *op, err error) { o.received(m.conn.ep, &m.envelope, m.from, err) }

// stop makes the connection forget that m is arriving.
func (m *inbound) stop() {
	c := m.conn
	if m.whole {
		return
	}
	m.letGo()
	if m.whole = true; m.pulling {
		c.pulling.Remove(&m.node)
	} else {
		c.arriving.Remove(&m.node)
	}
	c.ep.kept.Push(&m.node, m)
	if c.filling == m {
		c.filling = nil
	}
	if c.streaming == m {
		c.streamEnded(m)
	}
	if c.IsLeaving() {
		c.Schedule()
	}
}

// drop discards a message that is not queued, with whatever is still to come.
func (m *inbound) drop() {
	if !m.whole && (m.offer || m.wantAck) {
		m.conn.Emit(&wire.Frame{Kind: wire.Done, ID: m.sender})
	}
	m.free()
}

// abandon gives up on a message whose remaining bytes will never come.
func (m *inbound) abandon(err error) {
	if m.claimed {
		m.stop()
		m.err = err
		return
	}
	if m.letGo(); m.recv != nil {
		m.end(m.recv, err)
	}
	m.free()
}

func (m *inbound) free() {
	c := m.conn
	m.dequeue()
	m.stop()
	c.ep.kept.Remove(&m.node)
	if m.recv != nil {
		c.matched--
	}
	m.releaseStore()
	c.unstall(m)
	c.Credit.Release(wire.Credit{Headers: 1})
	c.Release(m.from)
	c.w.messages.Put(m.waiter.ID)
	*m = inbound{}
}
