package engine

import (
	"slices"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// The most accesses that are served at a time for one Weft peer, which is more
// than it may start, and for one C peer, which knows no limit.
const (
	maxServing       = 4 * maxAccessing
	maxServingCompat = 1 << 16
)

// maxUnreaped bounds the entries that a queue may hold before accesses that would
// add to them are refused, since no credit covers those.
const maxUnreaped = 1 << 17

// serveAccess handles the header of a peer's access. It returns the op that
// receives the payload, or nil if there is no use for that.
func (c *conn) serveAccess(f *wire.Frame, env *envelope) (*op, error) {
	e, a := c.ep, f.Access
	if a.Verb != wire.Write && (f.Kind == wire.Offer || f.Size > 2*MaxAtomicBytes) {
		return nil, errno.Protocol.With("an access that should have come whole")
	}
	e.w.served = true
	c.stamp()
	o := e.newServingOp(c, verbFlags(a.Verb), f.ID, a)
	if code := o.resolve(env); code != 0 {
		o.free()
		e.cfg.Log.Info("access refused", "peer", c.name, "error", code)
		return nil, c.refuse(f.ID, code)
	}
	switch other := &o.remote.other; a.Verb {
	case wire.Write:
		o.buf, *other = *other, o.buf
	case wire.Read:
		// A short answer is taken now, so that no later write shows in it.
		if o.buf, *other = *other, o.buf; o.buf.len <= copyLimit && c.serving <= maxServing {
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

// refuse tells the peer that its access has failed. C can only be hung up on.
func (c *conn) refuse(id uint64, code errno.Code) error {
	if c.traffic.RefusedAccesses++; c.compat != nil {
		return code.With("a libfabric peer's access was refused")
	}
	c.emit(&wire.Frame{Kind: wire.Refuse, ID: id, Code: code})
	return nil
}

// resolve checks the whole of the access o, and finds the memory that it names.
func (o *op) resolve(env *envelope) errno.Code {
	e, c, a := o.ep, o.conn, o.remote
	op, typ, isAtomic := atomics.Op(a.Op), atomics.Type(a.Type), o.flags&Atomic != 0
	rights := o.flags & (RemoteRead | RemoteWrite)
	if a.Verb == wire.Fetch && op != atomics.Read {
		rights |= RemoteWrite
	}
	switch reports := env.flags&RemoteData != 0; {
	case (o.flags|rights)&^e.cfg.Caps != 0, reports && e.rx.sink == nil, isAtomic && !atomics.Valid(op, typ, a.Verb == wire.Fetch):
		return errno.NotSupported
	case c.serving > maxServing && (c.compat == nil || c.serving > maxServingCompat), reports && e.rx.sink.len() >= maxUnreaped:
		return errno.Busy
	case c.leaving && c.compat == nil:
		return errno.Shutdown
	case a.Count == 0 && (c.compat == nil || a.Verb != wire.Read):
		return errno.NoKey // only C's heartbeat names no region
	}
	for i, s := range a.Segments[:a.Count] {
		r := e.w.region(e.cfg.Regions, s.Key)
		if r == nil {
			return errno.NoKey
		}
		mem, code := r.span(s, rights)
		if code != 0 {
			return code
		}
		if isAtomic && (len(mem)%typ.Size() != 0 || !typ.Aligned(mem)) {
			return errno.Invalid
		}
		a.regions[i] = r
		a.other.add(mem)
	}
	sent := a.other.len
	if isAtomic {
		sent *= op.Operands()
	} else if a.Verb == wire.Read {
		sent = 0
	}
	if env.length != sent || isAtomic && a.other.len > MaxAtomicBytes {
		return errno.Invalid
	}
	return 0
}

// accessEnded is received for an answer, or for a peer's access.
func (o *op) accessEnded(env *envelope, from *peer, err error) {
	switch {
	case err != nil:
		o.fail(&Failure{Err: err, Name: from.name, Committed: true})
		return
	case !o.serving:
		o.sent()
		return
	}
	e, a, length := o.ep, o.remote, o.buf.len
	var old *buffer.Buffer
	if o.flags&Atomic != 0 {
		old, length = o.applyAtomic(), a.other.len
	}
	if env.flags&RemoteData != 0 && e.rx.sink != nil {
		*e.rx.sink.push() = Entry{Flags: o.flags | RemoteData, Len: length, Data: env.data, From: from.addr}
	}
	if o.flags&RMA != 0 || atomics.Op(a.Op) != atomics.Read {
		for i, r := range a.regions[:a.Count] {
			if !slices.Contains(a.regions[:i], r) {
				e.w.tally(r.counter.Load(), false)
			}
		}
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

// applyAtomic performs o, whose operands have arrived, and returns the old
// values if they are wanted.
func (o *op) applyAtomic() (old *buffer.Buffer) {
	a := o.remote
	total, op := a.other.len, atomics.Op(a.Op)
	operand := o.buf.first[:min(total, o.buf.len)]
	compare := o.buf.first[len(operand):]
	var results []byte
	if a.Verb == wire.Fetch {
		old = buffer.Get(total)
		results = old.B
	}
	for at := 0; at < total; {
		target := a.other.span(at, total)
		part := func(b []byte) []byte { return b[min(at, len(b)):min(at+len(target), len(b))] }
		atomics.Apply(op, atomics.Type(a.Type), target, part(operand), part(compare), part(results))
		at += len(target)
	}
	return old
}

// stopServing ends a peer's access at once, as a failure for the peer.
func (o *op) stopServing(err error) {
	c, id := o.conn, o.remote.requester
	switch o.stage {
	case matched:
		m := o.message
		m.letGo()
		o.received(&m.envelope, m.from, err)
		m.free()
	case answering:
		c.failSend(o, err)
	default:
		c.abortSend(o, err)
		return
	}
	if err := c.refuse(id, errno.ConnAborted); err != nil {
		c.end(err)
	}
}
