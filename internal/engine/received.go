package engine

import (
	"errors"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

func (o *op) unpost() {
	if o.stage == posted {
		o.stage = loose
		q := &o.ep.queuesOf(o.flags).Posted
		q.Remove(q.FindContext(o.id, uint64(hasOp), uint64(hasOp)))
	}
}

// opOf returns the op of a receive that is about to be removed from its queue, and makes that if need be.
func (in *inbox) opOf(r *match.Receive) *op {
	e := in.owner
	if Flags(r.Flags)&hasOp != 0 {
		o := e.w.ops.At(r.Context)
		o.stage = loose
		return o
	}
	o := e.newOp(Flags(r.Flags), r.Context)
	o.tag, o.buf.First, o.buf.Len = r.Tag, r.Buf, len(r.Buf)
	return o
}

// receiveFor returns the receive that a message is due to, unposted, or nil.
func (e *Endpoint) receiveFor(env *envelope, from *match.Source) *op {
	for posted := &e.queuesOf(env.flags).Posted; ; {
		r, at := posted.Find(env.tag, from)
		if r == nil {
			return nil
		}
		if Flags(r.Flags)&MultiRecv == 0 {
			o := e.opOf(r)
			posted.Remove(r, at)
			return o
		}
		if part := e.w.ops.At(r.Context).carve(env.length); part != nil {
			return part
		}
	}
}

// withdrawAll fails the posted receives that are directed at from, or with nil all.
func (in *inbox) withdrawAll(from *match.Source, failure *Failure) {
	for i := range in.queues {
		for _, r := range in.queues[i].Posted.Drain(from) {
			in.opOf(&r).withdraw(failure)
		}
	}
}

// received ends the receive o, which has consumed a message that arrived at e, in success or with err.
func (o *op) received(e *Endpoint, env *envelope, from *session.Peer, err error) {
	if o.buf.Device != nil {
		err = o.land(err)
	}
	if from = from.Root(); o.flags&Recv == 0 {
		o.accessEnded(env, from, err)
		return
	}
	o.arrivedAt(e)
	n, overflow := min(env.length, o.buf.Len), 0
	switch {
	case err != nil:
		n = 0
	case n < env.length:
		err, overflow = errno.Truncated, env.length-n
	case !from.IsListed() && e.cfg.SourceErr && !o.blocking:
		err = errNotInAV
	}
	whole := o.whole
	releases := whole != nil && whole.partDone()
	if entry := o.entry(err != nil || releases); entry != nil {
		o.describe(entry, env, from)
		if entry.Len = n; n <= len(o.buf.First) {
			entry.Buf = o.buf.First[:n]
		}
		if releases {
			entry.Flags |= MultiRecv
		}
		if err != nil {
			name := from.Name()
			if errors.Is(err, errNotInAV) {
				name = from.ProvenName()
			} else if overflow == 0 {
				overflow = env.length
			}
			entry.Err, entry.Overflow = &Failure{Err: err, Name: name, Committed: true}, overflow
		}
	}
	o.count(n, err != nil)
	if o.finish(); whole != nil {
		whole.finishIfUnused(releases)
	}
}

// describe fills in what entry says of a message.
func (o *op) describe(entry *Entry, env *envelope, from *session.Peer) {
	entry.Flags |= env.flags
	entry.Len, entry.Tag, entry.Data, entry.From = env.length, env.tag, env.data, o.via.handleOf(from, o.blocking)
}
