package engine

import (
	"context"
	"errors"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/errno"
)

var errNotInAV = errno.AddrNotAvail.With("the sender is not in the address vector")

// kindIndex selects the matcher for untagged or tagged messages.
func kindIndex(flags Flags) int { return int(flags & Tagged / Tagged) }

// PostRecv starts a receive whose outcome goes to the completion queue.
func (e *Endpoint) PostRecv(r *Request) error {
	if !e.enabled.Load() {
		return errNotEnabled
	}
	e.w.lock()
	var err error
	if e.postPlain(r, false) == nil {
		_, err = e.recv(r, postedCall)
	}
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
		if how == blockingCall {
			if e.takeAnswer(r, result) {
				e.w.unlock()
				return
			}
			o = e.postPlain(r, true)
		}
		if o == nil {
			o, err = e.recv(r, how)
		}
		if err == nil {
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
	kind := kindIndex(flags)
	pattern := match.Pattern{Tag: r.Tag, Ignore: r.Ignore}
	from, err := e.sourceOf(r.Peer)
	if err != nil {
		return nil, err
	}
	if from != nil {
		pattern.From = &from.sources[kind]
	}
	if flags&Peek != 0 {
		return e.peek(r, flags, how, &pattern)
	}
	e.spill()
	o := e.accept(&e.rx, r, flags, how != postedCall)
	o.probe, o.recv.Pattern, o.recv.ID = how == probeCall, pattern, o.id
	o.buf.set(r)
	if found := e.matchers[kind].FindMessage(&pattern); found == nil || e.takeWaiting(o, found) {
		e.post(o, r.Peer, from)
	}
	return o, nil
}

// sourceOf returns the peer that a receive is directed at, or nil.
func (e *Endpoint) sourceOf(addr Addr) (*peer, error) {
	switch {
	case addr == 0 || e.cfg.Connected:
		return nil, nil
	case !e.cfg.Directed:
		return nil, errno.NoSys.With("the endpoint lacks the capability for directed receives")
	}
	return e.peerAt(addr)
}

// takeWaiting gives o the waiting messages that it accepts, starting with found,
// and reports whether o is still to be posted.
func (e *Endpoint) takeWaiting(o *op, found *match.Message) bool {
	if o.flags&MultiRecv == 0 {
		e.w.messages.at(found.ID).deliver(o)
		return false
	}
	for matcher := &e.matchers[kindIndex(o.flags)]; found != nil; found = matcher.FindMessage(&o.recv.Pattern) {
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

// post leaves o for a message to come. A directed receive depends on a
// connection, so that it fails instead of waiting for a peer that is gone.
func (e *Endpoint) post(o *op, addr Addr, from *peer) {
	kind := kindIndex(o.flags)
	switch {
	case from != nil:
		c, err := e.connTo(addr)
		if err != nil {
			o.withdraw(&Failure{Err: err, Name: from.name})
			return
		}
		o.peer, o.recv.From = c.peer, &c.peer.sources[kind]
		c.peer.directed++
		c.watch()
	case e.ended != nil:
		o.withdraw(&Failure{Err: e.ended, Name: e.only.name})
		return
	case e.only != nil:
		o.peer = e.only
		if e.only.directed++; e.only.conn != nil {
			e.only.conn.watch()
		}
	}
	o.stage = posted
	if e.matchers[kind].Post(&o.recv); !e.deaf.Empty() {
		e.hear()
	}
}

func (o *op) unpost() {
	if o.stage != posted {
		return
	}
	o.stage = loose
	o.ep.matchers[kindIndex(o.flags)].Unpost(&o.recv)
	if o.peer != nil {
		o.peer.root().directed--
	}
}

// receiveFor returns the receive that a message is due to, unposted, or nil.
func (e *Endpoint) receiveFor(env *envelope, from *peer) *op {
	e.spill()
	kind := kindIndex(env.flags)
	for {
		r := e.matchers[kind].FindReceive(env.tag, &from.sources[kind])
		if r == nil {
			return nil
		}
		o := e.w.ops.at(r.ID)
		if o.flags&MultiRecv == 0 {
			o.unpost()
			return o
		}
		if part := o.carve(env.length); part != nil {
			return part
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
