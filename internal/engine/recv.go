package engine

import (
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
)

var errNotInAV = errno.AddrNotAvail.With("the sender is not in the address vector")

// PostRecv starts a receive whose outcome goes to the completion queue.
func (e *Endpoint) PostRecv(r *Request, defaults Flags) error {
	_, err := e.recv(r, defaults, lockingCall)
	return err
}

// recv accepts r. The op that it returns is of use only if it is blocking.
func (e *Endpoint) recv(r *Request, defaults Flags, how call) (o *op, err error) {
	if how == lockingCall {
		if !e.enabled.Load() {
			return nil, errNotEnabled
		}
		if self := sys.Goroutine(); !e.w.Enter(self) {
			e.w.Lock()
		}
	}
	s, from := &e.rx, e.watchedSource(connOf(e.peers.Recent(r.Peer)))
	if q := s.Usual.Queues; !s.IsUsual(r, defaults) || !e.onlyPosts(r, q, from) || !q.Posted.HasRoom() || how == probeCall {
		o, err = e.checkedRecv(r, defaults, max(how, postedCall))
		if how == lockingCall {
			e.w.Unlock()
		}
		return o, err
	}
	posted := s.Usual.Queues.Posted.Next(r.Tag, r.Ignore, from)
	if how == blockingCall {
		return e.blockingRecv(r, posted), nil
	}
	posted.Buf, posted.Context, posted.Flags = r.Buf, r.Context, uint64(s.Usual.Flags)
	if s.Used++; how == lockingCall && e.w.MayLeave() {
		e.w.Leave()
	} else if how == lockingCall {
		e.w.Unlock()
	}
	return nil, nil
}

// watchedSource returns what a receive is directed at by the handle of c, if that takes nothing more.
func (e *Endpoint) watchedSource(c *conn) *match.Source {
	if c != nil && c.IsWatched() && e.cfg.Directed {
		return &c.Peer.Source
	}
	return nil
}

// onlyPosts reports whether nothing is to be done for r, if it is usual, but to add it to q.
func (e *Endpoint) onlyPosts(r *Request, q *match.Queues, from *match.Source) bool {
	return (from != nil || r.Peer == 0 && e.peers.Only() == nil) && q.Waiting.Empty() && e.pausedPorts.Empty()
}

// checkedRecv is recv for a receive that is not usual, or whose message may be waiting.
func (e *Endpoint) checkedRecv(r *Request, defaults Flags, how call) (*op, error) {
	flags, err := e.rx.Admit(r, defaults)
	if err == nil && flags&request.Specials != 0 {
		err = e.rx.CheckSpecial(r, flags, how != postedCall)
	} else if err == nil && !e.peers.IsDry() {
		e.rx.RememberRecv(r, defaults, flags, e.queuesOf(flags))
	}
	switch {
	case err != nil:
		return nil, err
	case how == postedCall && e.rx.IsFull():
		return nil, errno.Again
	case flags&(Peek|Claim) == Claim:
		return e.redeem(r, flags, how)
	}
	from, err := e.sourceOf(r.Peer)
	if err != nil {
		return nil, err
	}
	pattern := match.Pattern{Tag: r.Tag, Ignore: r.Ignore, From: asSource(from)}
	if flags&Peek != 0 {
		return e.peek(r, flags, how, &pattern)
	}
	var o *op
	found := e.queuesOf(flags).Waiting.Find(&pattern)
	if found != nil || how != postedCall || !r.IsPlain() || flags&MultiRecv != 0 || from != nil && from.Handler() == nil || e.peers.IsDry() {
		o = e.accept(&e.rx, r, flags, how != postedCall)
		o.probe = how == probeCall
		if r.Fill(&o.buf); found != nil && !e.takeWaiting(o, &pattern, found) {
			return o, nil
		}
	}
	if e.peers.IsDry() {
		o.withdraw(&Failure{Err: errDry})
		return o, nil
	}
	if from != nil && from.Handler() == nil {
		if from = e.expectFrom(o, r.Peer, from); from == nil {
			return o, nil
		}
	}
	if from != nil && from.Handler() != nil {
		connOf(from.Handler()).Watch()
	}
	if posted := e.queuesOf(flags).Posted.Post(r.Tag, r.Ignore, asSource(from)); o != nil {
		o.postAs(posted)
	} else {
		posted.Buf, posted.Context, posted.Flags = r.Buf, r.Context, uint64(flags)
		e.rx.Used++
	}
	if !e.pausedPorts.Empty() {
		e.resumePorts()
	}
	return o, nil
}

// postAs makes a posted receive stand for o.
func (o *op) postAs(r *match.Receive) {
	o.stage = posted
	if r.Buf, r.Context, r.Flags = o.buf.First, o.id, uint64(o.flags|hasOp); o.probe {
		r.Flags |= uint64(Peek)
	}
}

// sourceOf returns the peer that a receive is directed at, or nil.
func (e *Endpoint) sourceOf(addr Addr) (*session.Peer, error) {
	switch {
	case addr == 0:
		return e.peers.Only(), nil
	case !e.cfg.Directed:
		return nil, errno.NoSys.With("the endpoint lacks the capability for directed receives")
	}
	return e.peers.PeerAt(addr)
}

func asSource(p *session.Peer) *match.Source {
	if p == nil {
		return nil
	}
	return &p.Source
}

// takeWaiting gives o the waiting messages that its pattern accepts, starting with found,
// and reports whether o is still to be posted.
func (e *Endpoint) takeWaiting(o *op, pattern *match.Pattern, found *match.Message) bool {
	if o.flags&MultiRecv == 0 {
		e.w.messages.At(found.ID).deliver(o)
		return false
	}
	for waiting := &e.queuesOf(o.flags).Waiting; found != nil; found = waiting.Find(pattern) {
		m := e.w.messages.At(found.ID)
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

// expectFrom is for a receive that is directed at a peer without a connection. It returns the peer to wait for, or ends o.
func (e *Endpoint) expectFrom(o *op, addr Addr, from *session.Peer) *session.Peer {
	p, err := e.peers.Expect(addr, from)
	if err != nil {
		o.withdraw(&Failure{Err: err, Name: from.Name()})
		return nil
	}
	return p
}
