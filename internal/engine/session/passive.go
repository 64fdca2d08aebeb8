package session

import (
	"sync"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

var errAnswered = errno.Invalid.With("the request has been answered, or its listener closed")

// A Passive listens for MSG connections.
type Passive struct {
	cfg Config
	w   *progress.Worker

	// The rest is guarded by the lock of w.
	listener  *listen.Listener
	notify    func(Event)
	listening bool
	closed    bool

	mu       sync.Mutex // guards requests; no lock is taken under it
	requests map[*ConnRequest]transport.Conn
}

// A ConnRequest is a connection that waits for the application's answer.
// Nothing is read from it meanwhile.
type ConnRequest struct {
	Local, Remote string

	owner *Passive
	hello *wire.Hello
}

// NewPassive reserves the name in cfg.
func NewPassive(cfg *Config) (*Passive, error) {
	w, err := cfg.newWorker()
	if err != nil {
		return nil, err
	}
	p := &Passive{cfg: *cfg, w: w, requests: map[*ConnRequest]transport.Conn{}}
	w.Lock()
	p.listener, err = cfg.bind(w, cfg.Name)
	if w.Unlock(); err != nil {
		w.Release()
		return nil, err
	}
	return p, nil
}

// configure runs change under the lock, if p is not listening yet.
func (p *Passive) configure(change func() error) error {
	p.w.Lock()
	defer p.w.Unlock()
	switch {
	case p.closed:
		return ErrClosed
	case p.listening:
		return errno.BadState.With("the endpoint is listening already")
	case p.listener.Closed:
		return errno.BadState.With("another endpoint has taken over the address")
	}
	return change()
}

// BindEvents has notify called, under the worker's lock, with each request.
func (p *Passive) BindEvents(notify func(Event)) error {
	return p.configure(func() error {
		if p.notify != nil {
			return ErrHasEvents
		}
		p.notify = notify
		return nil
	})
}

// SetName moves p to another name.
func (p *Passive) SetName(name string) error {
	return p.configure(func() error {
		if name == p.listener.Home.Name {
			return nil
		}
		l, err := p.cfg.bind(p.w, name)
		if err == nil {
			p.listener.Close()
			p.listener, p.cfg.Name = l, name
		}
		return err
	})
}

// TakeOver makes p give up its name for s to use. It needs no lock, and comes before Start.
func (s *Set) TakeOver(p *Passive) error {
	return p.configure(func() error {
		s.Name = p.listener.Home.Name
		p.listener.Close()
		return nil
	})
}

// Name returns what peers can dial.
func (p *Passive) Name() string {
	p.w.Lock()
	defer p.w.Unlock()
	return p.cfg.Advertised(p.cfg.Name, p.listener.Home.Name)
}

// Listen starts to take requests.
func (p *Passive) Listen() error {
	return p.configure(func() error {
		if p.notify == nil {
			return ErrNoEvents
		}
		p.listener.AdmitTo(p.admit)
		err := p.listener.Listen()
		p.listening = err == nil
		return err
	})
}

func (p *Passive) admit(link transport.Conn, h *wire.Hello) {
	r := &ConnRequest{owner: p, hello: h}
	_, r.Remote = link.Names()
	r.Local = p.listener.LocalName(link)
	reason, refused := objection(h, false, 0)
	p.mu.Lock()
	if !refused && len(p.requests) > 0 && len(p.requests) == p.cfg.MaxPeers {
		reason, refused = wire.Overload, true
	} else if !refused {
		p.requests[r] = link
	}
	p.mu.Unlock()
	if refused {
		p.cfg.Log.Warn("request refused", "peer", r.Remote, "reason", reason)
		listen.Reject(p.w, link, h.Refusal(reason, nil))
		return
	}
	p.notify(Event{Kind: Requested, Request: r, Name: r.Remote, Data: h.Private})
}

// Reject refuses r.
func (r *ConnRequest) Reject(data []byte) error {
	if err := CheckConnData(data); err != nil {
		return err
	}
	w := r.owner.w
	w.Lock()
	defer w.Unlock()
	link := r.take()
	if link == nil {
		return errAnswered
	}
	listen.Reject(w, link, r.hello.Refusal(wire.Declined, data))
	return nil
}

// take returns r's detached link to the first caller, and nil to the rest.
func (r *ConnRequest) take() transport.Conn {
	p := r.owner
	p.mu.Lock()
	defer p.mu.Unlock()
	link := p.requests[r]
	delete(p.requests, r)
	return link
}

// Poke makes one pass of progress.
func (p *Passive) Poke() { p.w.Poke() }

// Close stops listening, and hangs up on the requests that nobody has taken.
func (p *Passive) Close() error {
	p.w.Lock()
	if p.closed {
		p.w.Unlock()
		return ErrClosed
	}
	p.closed = true
	p.listener.Close()
	p.mu.Lock()
	requests := p.requests
	p.requests = nil
	p.mu.Unlock()
	p.w.Unlock()
	for _, link := range requests {
		link.Close()
	}
	p.w.Release()
	return nil
}
