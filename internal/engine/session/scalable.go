package session

import (
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Scalable is one address for several RDM endpoints, its contexts. It only
// listens, and hands each caller to the context that it asks for. Contexts have
// their own identities and connections, and share nothing that needs a lock.
type Scalable struct {
	w        *progress.Worker
	listener *listen.Listener
	name     string
	contexts []atomic.Pointer[Set] // those that take callers
}

// NewScalable listens at the name in cfg, for that many receive contexts.
func NewScalable(cfg *Config, contexts int) (*Scalable, error) {
	w, err := cfg.newWorker()
	if err != nil {
		return nil, err
	}
	x := &Scalable{w: w, contexts: make([]atomic.Pointer[Set], contexts)}
	w.Lock()
	own := *cfg
	own.Transport.Starved = x.spareDescriptors
	if x.listener, err = own.listen(w, cfg.Name); err == nil {
		x.listener.AdmitTo(x.admit)
		x.name = cfg.Advertised(cfg.Name, x.listener.Home.Name)
	}
	if w.Unlock(); err != nil {
		w.Release()
		return nil, err
	}
	return x, nil
}

// Name returns what peers can dial.
func (x *Scalable) Name() string { return x.name }

// BecomeContext makes s that of x with the given index. It needs no lock, and comes before Start.
func (s *Set) BecomeContext(x *Scalable, index int) {
	s.scalable, s.context, s.Name, s.home = x, uint16(index), x.name, x.listener.Home
}

// IsContext reports whether s is that of a scalable endpoint.
func (s *Set) IsContext() bool { return s.scalable != nil }

// seat returns s's place among the contexts that take callers, or nil.
func (s *Set) seat() *atomic.Pointer[Set] {
	if s.scalable == nil || int(s.context) >= len(s.scalable.contexts) {
		return nil
	}
	return &s.scalable.contexts[s.context]
}

func (x *Scalable) admit(link transport.Conn, h *wire.Hello) {
	var s *Set
	if int(h.Context) < len(x.contexts) {
		s = x.contexts[h.Context].Load()
	}
	if s == nil {
		listen.Reject(x.w, link, h.Refusal(wire.NoContext, nil))
		return
	}
	admit := func() {
		if s.phase == Running {
			s.admit(link, h)
		} else {
			link.Close()
		}
	}
	if !s.w.Loop.Post(admit) {
		link.Close()
	}
}

// spareDescriptors has each context close an idle connection.
func (x *Scalable) spareDescriptors() bool {
	for i := range x.contexts {
		if s := x.contexts[i].Load(); s != nil {
			s.w.Loop.Post(func() { s.spareDescriptor() })
		}
	}
	return false
}

// Close stops listening. The contexts have been closed.
func (x *Scalable) Close() {
	x.w.Lock()
	x.listener.Close()
	x.w.Unlock()
	x.w.Release()
}
