package weft

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

// An Endpoint sends and receives messages.
//
// An RDM endpoint has an address and talks to any number of peers, connecting
// to each on first use. A MSG endpoint is one connection, made by
// [Endpoint.Connect] or [Endpoint.Accept]; it ignores the peer of an operation.
//
// [Open] returns one that is ready. One from [Domain.NewEndpoint] is first bound
// to its queues and then enabled.
type Endpoint struct {
	engine   *engine.Endpoint
	domain   *Domain
	provider *provider
	info     Info

	mu     sync.Mutex // guards the rest
	av     *AddressVector
	cq     *CompletionQueue
	eq     *EventQueue
	owned  []io.Closer // what Open made, in the order to close it
	closed bool
}

var (
	errNil         = errno.Invalid.With("nil object")
	errOtherDomain = errno.Invalid.With("the object belongs to another domain")
)

// NewEndpoint returns an endpoint that has the attributes of info, and the
// provider's defaults for those that are unset. It will be named info.Src.
func (d *Domain) NewEndpoint(info Info, cfg *Config) (*Endpoint, error) {
	ep, err := d.newEndpoint(info, cfg)
	return ep, opError("open endpoint", info.Src, err)
}

func (d *Domain) newEndpoint(info Info, cfg *Config) (*Endpoint, error) {
	if info.Provider = cmp.Or(info.Provider, d.provider.name); lookupProvider(info.Provider) != d.provider {
		return nil, errno.Invalid.With("the domain is of provider " + d.provider.name + ", not " + info.Provider)
	}
	info, err := info.complete()
	if err != nil {
		return nil, err
	}
	config, err := cfg.engineConfig(&info)
	if err != nil {
		return nil, err
	}
	if err := d.users.add(); err != nil {
		return nil, err
	}
	return &Endpoint{engine: engine.NewEndpoint(config), domain: d, provider: d.provider, info: info}, nil
}

// Info returns the attributes that ep has.
func (ep *Endpoint) Info() Info { return ep.info }

// BindCompletionQueue sends the completions of one direction or both to q.
// The flags are [Send], [Recv] or both. With [Selective] as well, only those
// operations report success that have the flag [Report]; errors always show.
func (ep *Endpoint) BindCompletionQueue(q *CompletionQueue, flags Flags) error {
	return ep.bind(func() error {
		switch {
		case q == nil:
			return errNil
		case q.domain != ep.domain:
			return errOtherDomain
		case flags&(Send|Recv) == 0 || flags&^(Send|Recv|Selective) != 0:
			return errno.Invalid.With("want Send, Recv or both, and perhaps Selective, not " + flags.String())
		}
		err := ep.engine.BindCQ(q.queue, engine.Flags(flags), flags&Selective != 0)
		if err == nil && (ep.cq == nil || flags&Recv != 0) {
			ep.cq = q
		}
		return err
	})
}

// BindAddressVector makes v the source of an RDM endpoint's peers. An endpoint
// without one can still receive, and answer.
func (ep *Endpoint) BindAddressVector(v *AddressVector) error {
	return ep.bind(func() error {
		switch {
		case v == nil:
			return errNil
		case v.domain != ep.domain:
			return errOtherDomain
		}
		err := ep.engine.BindAV(v.table)
		if err == nil {
			ep.av = v
		}
		return err
	})
}

// BindEventQueue sends ep's events to q. A MSG endpoint needs one.
func (ep *Endpoint) BindEventQueue(q *EventQueue) error {
	return ep.bind(func() error {
		err := q.bind(ep.engine, func(e engine.Event) Event {
			event := ep.provider.event(e)
			event.Endpoint = ep
			return event
		})
		if err == nil {
			ep.eq = q
		}
		return err
	})
}

func (ep *Endpoint) bind(change func() error) error {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	return opError("bind", Address{}, change())
}

// CompletionQueue returns the queue that is bound for receives, or else that
// for sends, or nil.
func (ep *Endpoint) CompletionQueue() *CompletionQueue {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	return ep.cq
}

// AddressVector returns the vector that is bound, or nil.
func (ep *Endpoint) AddressVector() *AddressVector {
	ep.mu.Lock()
	defer ep.mu.Unlock()
	return ep.av
}

// SetAddr names ep before it is enabled. A MSG endpoint connects from that address.
func (ep *Endpoint) SetAddr(addr Address) error {
	name, err := ep.provider.localName(addr)
	if err == nil {
		err = ep.engine.SetName(name)
	}
	return opError("set address", addr, err)
}

// Enable readies ep for operations; an RDM endpoint starts to listen. It fails
// with [ErrBadState] unless each direction that ep has is bound to a completion
// queue, and a MSG endpoint to an event queue.
func (ep *Endpoint) Enable() error {
	if err := ep.engine.Enable(); err != nil {
		return opError("enable", ep.Addr(), err)
	}
	return nil
}

// Addr returns ep's own address. It is one that peers can reach once an RDM
// endpoint is enabled, and the local end once a MSG endpoint has connected.
func (ep *Endpoint) Addr() Address { return ep.provider.address(ep.engine.Name()) }

// PeerAddr returns the address of a peer. That of a sender that is in no vector
// is what it calls itself, which need not be reachable.
func (ep *Endpoint) PeerAddr(peer Peer) (Address, error) {
	name, err := ep.engine.PeerName(engine.Addr(peer))
	return ep.provider.address(name), opError("look up", Address{}, err)
}

// Shutdown ends ep's traffic in good order. It refuses new peers and sends, lets
// the transfers under way finish, and waits until each peer has confirmed or ctx
// ends. Messages that have arrived can be received, and receives from any peer
// stay posted, until Close, which must follow.
func (ep *Endpoint) Shutdown(ctx context.Context) error {
	return opError("shut down", Address{}, ep.engine.Shutdown(ctx))
}

// Close cancels the operations that are outstanding, each with a completion or
// a return from its call, and frees ep.
//
// Messages that were injected or reported sent are first got to their peers,
// which takes at most [Config.Linger]. If a peer has not confirmed by then,
// Close returns [ErrIO] to tell of possible loss; ep is closed all the same.
func (ep *Endpoint) Close() error {
	ep.mu.Lock()
	already := ep.closed
	ep.closed = true
	ep.mu.Unlock()
	if already {
		return opError("close", Address{}, errObjectClosed)
	}
	err := opError("close", Address{}, ep.engine.Close())
	ep.mu.Lock()
	defer ep.mu.Unlock()
	ep.eq.unbind(ep.engine)
	ep.domain.users.done()
	for _, object := range ep.owned {
		err = errors.Join(err, object.Close())
	}
	return err
}
