package weft

import (
	"cmp"
	"sync"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

// A PassiveEndpoint listens for the requests of MSG endpoints.
type PassiveEndpoint struct {
	engine   *session.Passive
	provider apiProvider

	mu sync.Mutex // guards eq
	eq *EventQueue
}

// NewPassiveEndpoint reserves the address info.Src, picking what that leaves open.
func NewPassiveEndpoint(info Info, cfg *Config) (*PassiveEndpoint, error) {
	p, err := newPassiveEndpoint(info, cfg)
	return p, opError("open passive endpoint", info.Src, err)
}

func newPassiveEndpoint(info Info, cfg *Config) (*PassiveEndpoint, error) {
	if info.Endpoint.Type = cmp.Or(info.Endpoint.Type, MSG); info.Endpoint.Type != MSG {
		return nil, errno.Invalid.With("only MSG endpoints have a passive one")
	}
	info, err := info.complete()
	if err != nil {
		return nil, err
	}
	config, err := cfg.engineConfig(&info)
	if err != nil {
		return nil, err
	}
	passive, err := session.NewPassive(&config.Config)
	if err != nil {
		return nil, err
	}
	return &PassiveEndpoint{engine: passive, provider: providerNamed(info.Provider)}, nil
}

// BindEventQueue sends p's requests to q.
func (p *PassiveEndpoint) BindEventQueue(q *EventQueue) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := q.bind(p.engine, func(e session.Event) Event {
		event := p.provider.event(e)
		event.Request = &ConnRequest{Listener: p, request: e.Request}
		return event
	})
	if err == nil {
		p.eq = q
	}
	return opError("bind", Address{}, err)
}

// SetAddr moves p to another address, before it listens.
func (p *PassiveEndpoint) SetAddr(addr Address) error {
	name, err := p.provider.LocalName(addr.inFabric())
	if err == nil {
		err = p.engine.SetName(name)
	}
	return opError("set address", addr, err)
}

// Addr returns the address that connectors can reach.
func (p *PassiveEndpoint) Addr() Address { return p.provider.address(p.engine.Name()) }

// MaxConnData is like [Endpoint.MaxConnData].
func (p *PassiveEndpoint) MaxConnData() int { return session.MaxConnData }

// Listen starts to take requests, each of which comes as an [EventRequest].
// It fails with [ErrBadState] if no event queue is bound.
func (p *PassiveEndpoint) Listen() error { return opError("listen", p.Addr(), p.engine.Listen()) }

// Close stops listening and refuses the requests that are unanswered.
// Connections that have been accepted go on.
func (p *PassiveEndpoint) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.engine.Close()
	if err == nil {
		p.eq.unbind(p.engine)
	}
	return opError("close", Address{}, err)
}
