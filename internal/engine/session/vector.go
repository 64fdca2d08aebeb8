package session

import (
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/errno"
)

// Subscribe has s follow the changes of its address vector, if it has one. The lock must not be held.
func (s *Set) Subscribe() {
	if s.AV != nil {
		s.subscription.Observer = s
		s.AV.Subscribe(&s.subscription)
	}
}

// Unbind lets go of the address vector. The lock must not be held.
func (s *Set) Unbind() {
	if s.AV != nil {
		s.AV.Unbind(&s.subscription)
	}
}

// confirmWithin bounds an insert's wait to learn whether a stranger is where it says.
const confirmWithin = time.Second

// Inserted implements [av.Observer]. It adopts the strangers that have the name: for each context, the
// one that came last. If some only claim it, the endpoint that has it is asked. It takes the lock.
func (s *Set) Inserted(entry av.Addr, name string) av.Addr {
	s.w.Lock()
	defer s.w.Unlock()
	var claimed []av.Addr
	seen := false // one of those that claim it has a handle
	for _, p := range slices.Backward(slices.Clone(s.unlisted[name])) {
		switch addr := entry.At(p.context); {
		case s.handles.Routed(addr) != nil:
		case p.IsAt(name):
			s.unlist(p)
			p.setEntry(addr)
			p.name = name
			s.handles.Route(addr, p)
			s.relist(p)
		case p.conn != nil || p.isResting:
			if seen = seen || p.handle != 0 && p.context == 0; !slices.Contains(claimed, addr) {
				claimed = append(claimed, addr)
			}
		}
	}
	var answered *progress.Wait
	for _, addr := range claimed {
		if s.handles.Routed(addr) == nil && s.phase == Running {
			if wait := s.inquireAfter(name, addr.Context()); addr == entry {
				answered = wait
			}
		}
	}
	if answered != nil && seen && !s.cfg.Table {
		ctx, cancel := s.w.Within(confirmWithin)
		defer cancel()
		s.w.Await(ctx, answered)
	}
	if p := s.handles.Routed(entry); p != nil {
		return p.handle
	}
	return 0
}

// inquireAfter gives the entry of name to the stranger that answers there, unless it is in use by then.
// The wait that it returns, if any, ends with the inquiry.
func (s *Set) inquireAfter(name string, context uint16) *progress.Wait {
	p := s.listed(name, context)
	if p == nil {
		return nil
	}
	answered := new(progress.Wait)
	s.inquire(name, context, s.ticketOf(p), func(id uint64) {
		found := s.resting[identity{id: id}]
		if c := s.byIdentity[identity{id: id}]; c != nil {
			found = c.Peer
		}
		if found != nil && s.phase == Running && p.conn == nil && s.listed(name, context) == p {
			s.merge(p, found)
			found.callback = name
		}
		s.w.End(answered)
	})
	return answered
}

// Removed implements [av.Observer]. It forgets the handles of an entry. Their connections stay, as
// strangers'. It takes the lock.
func (s *Set) Removed(entry av.Addr) {
	s.w.Lock()
	defer s.w.Unlock()
	for addr := range s.handles.RoutesOf(entry) {
		s.unroute(addr)
	}
}

func (s *Set) unroute(addr av.Addr) {
	p := s.handles.Routed(addr)
	if p == nil {
		return
	}
	if s.handles.Route(addr, nil); p.addr != addr {
		return
	}
	if s.keepHandle(p, addr); p.merges > 0 {
		for other := range s.handles.RoutesTo(p) {
			if name, err := s.AV.Lookup(other.Entry()); err == nil {
				p.setEntry(other)
				p.name = name
				return
			}
		}
	}
	if s.failDirected(p, errno.Canceled.With("the peer was removed from the address vector")); p.refs > 0 {
		p.Location = Location{SeenAs: p.name}
		s.estrange(p)
		s.relist(p)
	}
}
