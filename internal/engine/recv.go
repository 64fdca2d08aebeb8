package engine

import (
	"context"
	"errors"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/errno"
)

var errNotInAV = errno.AddrNotAvail.With("the sender is not in the address vector")

// PostRecv starts a receive whose outcome goes to the completion queue.
func (e *Endpoint) PostRecv(r *Request) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.lock()
	_, err := e.recv(r, postedCall)
	e.w.unlock()
	return err
}

// Recv receives and waits for the outcome.
func (e *Endpoint) Recv(ctx context.Context, r *Request, result *Entry) {
	e.recvBlocking(ctx, r, blockingCall, result)
}

// Probe waits for a message and claims it. The claim is the result's Context.
func (e *Endpoint) Probe(ctx context.Context, r *Request, result *Entry) {
	e.recvBlocking(ctx, r, probeCall, result)
}

type call uint8

const (
	postedCall call = iota
	blockingCall
	probeCall
)

func (e *Endpoint) recvBlocking(ctx context.Context, r *Request, how call, result *Entry) {
	err := e.enter(ctx)
	if err == nil {
		var o *op
		if o, err = e.recv(r, how); err == nil {
			e.complete(ctx, o, result)
		}
		e.w.unlock()
	}
	if err != nil {
		*result = Entry{Failure: &Failure{Err: err}}
	}
}

// recv accepts r. The op that it returns is of use only if it is blocking.
func (e *Endpoint) recv(r *Request, how call) (*op, error) {
	flags, ok := e.rx.admit(r)
	if !ok {
		return nil, e.refusal(&e.rx, r, flags)
	}
	flags |= Recv
	if flags&(MultiRecv|Peek|Claim|Discard) != 0 {
		if e.cfg.MaxDatagram > 0 {
			return nil, errNotDatagram
		}
		if err := checkSpecial(r, flags, how); err != nil {
			return nil, err
		}
	}
	if how == postedCall && e.rx.full() {
		return nil, errno.Again
	}
	if flags&(Peek|Claim) == Claim {
		return e.redeem(r, flags, how)
	}
	pattern, from := match.Pattern{Tag: r.Tag, Ignore: r.Ignore}, e.only
	if r.Peer != 0 && from == nil {
		var err error
		if from, err = e.sourceOf(r.Peer); err != nil {
			return nil, err
		}
	}
	if from != nil {
		pattern.From = &from.source
	}
	if flags&Peek != 0 {
		return e.peek(r, flags, how, &pattern)
	}
	var (
		q     = e.queuesOf(flags)
		found *match.Message
		o     *op
	)
	if !q.waiting.Empty() {
		found = q.waiting.Find(&pattern)
	}
	context, buf := r.Context, r.Buf
	if found == nil && how == postedCall && len(r.Bufs) == 0 && flags&MultiRecv == 0 && (from == nil || from.conn != nil) {
		e.rx.used++
	} else {
		o = e.accept(&e.rx, r, flags, how != postedCall)
		o.probe = how == probeCall
		if o.buf.set(r); found != nil && !e.takeWaiting(o, &pattern, found) {
			return o, nil
		}
		if from != nil && from.conn == nil {
			if from = e.expectFrom(o, r.Peer, from); from == nil {
				return o, nil
			}
		}
		if o.stage, context, buf, flags = posted, o.id, o.buf.first, flags|hasOp; o.probe {
			flags |= Peek
		}
	}
	if from != nil {
		if pattern.From = &from.source; from.conn != nil {
			from.conn.watch()
		}
	}
	posted := q.posted.Post(r.Tag, r.Ignore, pattern.From)
	posted.Buf, posted.Context, posted.Flags = buf, context, uint64(flags)
	if !e.deaf.Empty() {
		e.hear()
	}
	return o, nil
}

// sourceOf returns the peer that a receive is directed at, or nil.
func (e *Endpoint) sourceOf(addr Addr) (*peer, error) {
	if !e.cfg.Directed {
		return nil, errno.NoSys.With("the endpoint lacks the capability for directed receives")
	}
	if c := e.recentConn(addr); c != nil {
		return c.peer, nil
	}
	return e.peerAt(addr)
}

// takeWaiting gives o the waiting messages that its pattern accepts, starting with found,
// and reports whether o is still to be posted.
func (e *Endpoint) takeWaiting(o *op, pattern *match.Pattern, found *match.Message) bool {
	if o.flags&MultiRecv == 0 {
		e.w.messages.at(found.ID).deliver(o)
		return false
	}
	for waiting := &e.queuesOf(o.flags).waiting; found != nil; found = waiting.Find(pattern) {
		m := e.w.messages.at(found.ID)
		part := o.carve(m.length)
		if part == nil {
			return false
		}
		last := o.stage == spent
		if m.deliver(part); last {
			return false
		}
	}
	return true
}

// expectFrom is for a receive that is directed at a peer without a connection. It dials, so that
// o does not wait for a peer that is gone. It returns the peer to wait for, or ends o.
func (e *Endpoint) expectFrom(o *op, addr Addr, from *peer) *peer {
	err := e.ended
	if !e.cfg.Connected {
		var c *conn
		if c, err = e.connTo(addr); err == nil {
			return c.peer
		}
	}
	if err != nil {
		o.withdraw(&Failure{Err: err, Name: from.name})
		return nil
	}
	return from
}

func (o *op) unpost() {
	if o.stage == posted {
		o.stage = loose
		q := &o.ep.queuesOf(o.flags).posted
		q.Remove(q.FindContext(o.id, uint64(hasOp), uint64(hasOp)))
	}
}

// opOf returns the op of a receive that is about to be removed from its queue, and makes that if need be.
func (in *inbox) opOf(r *match.Receive) *op {
	e := in.owner
	if Flags(r.Flags)&hasOp != 0 {
		o := e.w.ops.at(r.Context)
		o.stage = loose
		return o
	}
	o := e.newOp(Flags(r.Flags), r.Context)
	o.tag, o.buf.first, o.buf.len = r.Tag, r.Buf, len(r.Buf)
	return o
}

// receiveFor returns the receive that a message is due to, unposted, or nil.
func (e *Endpoint) receiveFor(env *envelope, from *peer) *op {
	for posted := &e.queuesOf(env.flags).posted; ; {
		r, at := posted.Find(env.tag, &from.source)
		if r == nil {
			return nil
		}
		if Flags(r.Flags)&MultiRecv == 0 {
			o := e.opOf(r)
			posted.Remove(r, at)
			return o
		}
		if part := e.w.ops.at(r.Context).carve(env.length); part != nil {
			return part
		}
	}
}

// withdrawAll fails the posted receives that are directed at from, or with nil all.
func (in *inbox) withdrawAll(from *match.Source, failure *Failure) {
	for i := range in.queues {
		for _, r := range in.queues[i].posted.Drain(from) {
			in.opOf(&r).withdraw(failure)
		}
	}
}

// received ends the receive o, which has consumed a message, in success or with err.
func (o *op) received(env *envelope, from *peer, err error) {
	if from = from.root(); o.flags&Recv == 0 {
		o.accessEnded(env, from, err)
		return
	}
	o.arrivedAt(from.ep)
	n, overflow := min(env.length, o.buf.len), 0
	switch {
	case err != nil:
		n = 0
	case n < env.length:
		err, overflow = errno.Truncated, env.length-n
	case from.addr == 0 && from.ep.cfg.SourceErr && !o.blocking:
		err = errNotInAV
	}
	whole := o.whole
	releases := whole != nil && whole.partDone()
	if entry := o.entry(err != nil || releases); entry != nil {
		o.describe(entry, env, from)
		if entry.Len = n; n <= len(o.buf.first) {
			entry.Buf = o.buf.first[:n]
		}
		if releases {
			entry.Flags |= MultiRecv
		}
		if err != nil {
			name := from.name
			if errors.Is(err, errNotInAV) {
				name = from.provenName()
			} else if overflow == 0 {
				overflow = env.length
			}
			entry.Failure = &Failure{Err: err, Name: name, Committed: true, Overflow: overflow}
		}
	}
	o.via.count(o.flags, err != nil)
	if o.finish(); whole != nil {
		whole.finishIfUnused(releases)
	}
}

// describe fills in what entry says of a message.
func (o *op) describe(entry *Entry, env *envelope, from *peer) {
	entry.Flags |= env.flags
	entry.Len, entry.Tag, entry.Data, entry.From = env.length, env.tag, env.data, from.addr
	if from.addr == 0 && o.blocking {
		entry.From = from.alias
	}
}
