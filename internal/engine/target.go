package engine

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// The most accesses that are served at a time for one peer, which is more
// than it may start, and for one that knows no limit.
const (
	maxServing          = 4 * maxAccessing
	maxServingUnmetered = 1 << 16
)

// maxUnreaped bounds the entries that a queue may hold before accesses that would
// add to them are refused, since no credit covers those.
const maxUnreaped = 1 << 17

// serveAccess handles the header of a peer's access. It returns the op that
// receives the payload, or nil if there is no use for that.
func (c *conn) serveAccess(f *wire.Frame, env *envelope) (*op, error) {
	e, a := c.ep, f.Access
	if a.Verb != wire.Write && (f.Kind == wire.Offer || f.Size > 2*rma.MaxAtomicBytes) {
		return nil, errno.Protocol.With("an access that should have come whole")
	}
	e.w.Expect()
	c.Stamp()
	o := e.newServingOp(c, request.FlagsOf(a.Verb), f.ID, a)
	if code := o.resolve(a, env); code != 0 {
		o.free()
		e.cfg.Log.Info("access refused", "peer", c.Name(), "error", code)
		return nil, c.refuse(f.ID, code)
	}
	switch other := &o.remote.other; a.Verb {
	case wire.Write:
		o.buf, *other = *other, o.buf
	case wire.Read:
		// A short answer is taken now, so that no later write shows in it.
		if o.buf, *other = *other, o.buf; o.buf.Len <= link.CopyLimit && c.serving <= maxServing {
			c.noteStaged(&o.buf)
			o.keepCopy()
		}
		c.enqueue(o, answering)
		return nil, nil
	default:
		o.useCopy(buffer.Get(f.Size))
	}
	return o, nil
}

// newServingOp returns an op on behalf of the peer of c, whose own has the given flags.
func (e *Endpoint) newServingOp(c *conn, theirs Flags, requester uint64, a *wire.Access) *op {
	o := e.newOp(theirs&(RMA|Atomic)|theirs&(Read|Write)*(RemoteRead/Read), 0)
	o.conn, o.serving = c, true
	o.makeRemote(a).requester = requester
	e.w.serving.Push(&o.remote.inServing, o)
	c.serving++
	return o
}

// refuse tells the peer that its access has failed.
func (c *conn) refuse(id uint64, code errno.Code) error {
	if c.Traffic.RefusedAccesses++; c.Link.Lacks(link.Refusals) {
		return code.With("a libfabric peer's access was refused")
	}
	c.Emit(&wire.Frame{Kind: wire.Refuse, ID: id, Code: code})
	return nil
}

// resolve checks the whole of a, which o serves, and finds the memory that it names.
func (o *op) resolve(a *wire.Access, env *envelope) errno.Code {
	e, c := o.ep, o.conn
	limit, mayRefuse := maxServing, !c.Link.Lacks(link.Refusals)
	if c.Link.Lacks(link.Credit) {
		limit = maxServingUnmetered
	}
	switch reports := env.flags&RemoteData != 0; {
	case o.flags&^e.cfg.Caps != 0, rma.Needs(a)&^RightsOf(e.cfg.Caps) != 0, reports && e.rx.Sink == nil:
		return errno.NotSupported
	case c.serving > limit, reports && e.rx.Sink.Len() >= maxUnreaped:
		return errno.Busy
	case c.IsLeaving() && mayRefuse:
		return errno.Shutdown
	case a.Count == 0 && (mayRefuse || a.Verb != wire.Read):
		return errno.NoKey // only C's heartbeat names no region
	}
	return o.remote.target.Resolve(&e.w.regions, e.cfg.Regions, a, env.length, &o.remote.other)
}

// RightsOf returns those that RemoteRead and RemoteWrite stand for.
func RightsOf(flags Flags) transport.Rights {
	return transport.Rights(flags&RemoteRead/RemoteRead)*transport.MayRead | transport.Rights(flags&RemoteWrite/RemoteWrite)*transport.MayWrite
}

// accessEnded is received for an answer, or for a peer's access.
func (o *op) accessEnded(env *envelope, from *session.Peer, err error) {
	switch {
	case err != nil:
		o.fail(&Failure{Err: err, Name: from.Name(), Committed: true})
		return
	case !o.serving:
		o.sent()
		return
	}
	e, a, length := o.ep, o.remote, o.buf.Len
	var old *buffer.Buffer
	if o.flags&Atomic != 0 {
		old, length = rma.Apply(&a.Access, &a.other, o.buf.First, false), a.other.Len
	}
	if env.flags&RemoteData != 0 && e.rx.Sink != nil {
		*e.rx.Sink.Push() = Entry{Flags: o.flags | RemoteData, Len: length, Data: env.data, From: e.handleOf(from, false)}
	}
	if rma.Needs(&a.Access)&transport.MayWrite != 0 {
		a.target.Count(&e.w.Worker)
	}
	if old == nil {
		o.sent()
		return
	}
	// The op lives on as the answer.
	o.stage, o.message = loose, nil
	o.useCopy(old)
	o.conn.enqueue(o, answering)
}

// evict ends the accesses to a region that has been closed.
func (w *worker) evict(r *rma.Region) {
	w.regions.Drop(r)
	for n := w.serving.Head(); n != nil; {
		// An answer that has been copied is past needing the region.
		if o := n.Value; (o.copied == nil || o.stage == matched) && o.stage != staged && o.remote.target.Has(r) {
			o.stopServing(errRegionClosed)
			n = w.serving.Head() // that may have ended others
		} else {
			n = n.Next()
		}
	}
}

// stopServing ends a peer's access at once, as a failure for the peer.
func (o *op) stopServing(err error) {
	c, id := o.conn, o.remote.requester
	switch o.stage {
	case matched:
		m := o.message
		m.letGo()
		m.end(o, err)
		m.free()
	case answering:
		c.failSend(o, err)
	default:
		c.abortSend(o, err)
		return
	}
	if err := c.refuse(id, errno.ConnAborted); err != nil {
		c.End(err)
	}
}
