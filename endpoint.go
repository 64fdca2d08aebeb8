package weft

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

// An Endpoint sends and receives messages, and accesses its peers' memory.
//
// An RDM endpoint has an address and talks to any number of peers, connecting
// to each on first use. A MSG endpoint is one connection, made by
// [Endpoint.Connect] or [Endpoint.Accept]; it ignores the peer of an operation.
// A DGRAM endpoint is addressed as an RDM one is, but its messages are bare
// datagrams: short, untagged, and perhaps lost, repeated or out of order.
//
// [Open] returns one that is ready. One from [Domain.NewEndpoint] is first bound
// to its queues and then enabled.
type Endpoint struct {
	engine           *engine.Endpoint
	txFlags, rxFlags Flags  // defaults
	alias            *usage // set if it is one, and closed with it
	*endpoint
}

// An endpoint is what an Endpoint and its aliases have in common.
type endpoint struct {
	domain   *Domain
	provider apiProvider
	info     Info
	plain    engine.Flags // the kind of message that Send and Recv are for
	aliases  usage

	mu    sync.Mutex // guards the rest
	av    *AddressVector
	cq    *CompletionQueue
	eq    *EventQueue
	uses  []*usage    // of the objects that stay open for it
	owned []io.Closer // what Open made, in the order to close it
}

var (
	errNil         = errno.Invalid.With("nil object")
	errOtherDomain = errno.Invalid.With("the object belongs to another domain")
)

// NewEndpoint returns an endpoint that has the attributes of info, and the
// provider's defaults for those that are unset. It will be named info.Src.
func (d *Domain) NewEndpoint(info Info, cfg *Config) (*Endpoint, error) {
	complete, config, err := d.adopt(info, cfg)
	if err != nil {
		return nil, opError("open endpoint", info.Src, err)
	}
	return d.wrap(engine.NewEndpoint(config), complete, &d.users), nil
}

// wrap returns the endpoint for e, which parent has been told of.
func (d *Domain) wrap(e *engine.Endpoint, info Info, parent *usage) *Endpoint {
	common := &endpoint{domain: d, provider: d.provider, info: info, uses: []*usage{parent}}
	if info.Endpoint.Type != DGRAM {
		common.plain = engine.Tagged
	}
	return &Endpoint{engine: e, txFlags: info.Tx.OpFlags, rxFlags: info.Rx.OpFlags, endpoint: common}
}

// Info returns the attributes that ep has.
func (ep *Endpoint) Info() Info {
	info := ep.info
	info.Tx.OpFlags, info.Rx.OpFlags = ep.txFlags, ep.rxFlags
	return info
}

// Domain returns the domain that ep belongs to, in which its regions are registered.
func (ep *Endpoint) Domain() *Domain { return ep.domain }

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
		err := ep.engine.BindCQ(q.queue, engine.Flags(flags&^Selective), flags&Selective != 0)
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

// BindEventQueue sends ep's events to q. A MSG endpoint needs one. An RDM
// endpoint can be given one at any time, which must then be read.
func (ep *Endpoint) BindEventQueue(q *EventQueue) error {
	return ep.bind(func() error {
		err := q.bind(ep.engine, func(e session.Event) Event {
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
	name, err := ep.provider.LocalName(addr.inFabric())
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

// Drain stops ep from getting messages, while it can still send. New peers are refused. The
// further sends of the others fail with [ErrShutdown], and without [Error.Committed]. Drain returns
// once each has confirmed that or has gone, or when ctx ends. From then on a receive that finds
// no message waiting fails with ErrShutdown. So a server can take every request that was reported sent, answer it, and
// then call [Endpoint.Shutdown]. A C libfabric peer cannot be told, and is not waited for.
func (ep *Endpoint) Drain(ctx context.Context) error {
	return opError("drain", Address{}, ep.engine.Drain(ctx))
}

// Shutdown ends ep's traffic in good order. It refuses new peers and sends, lets
// the transfers under way finish, and waits until each peer has confirmed or ctx
// ends. Messages that have arrived or been probed can be received, and receives from
// any peer stay posted, until Close, which must follow.
func (ep *Endpoint) Shutdown(ctx context.Context) error {
	return opError("shut down", Address{}, ep.engine.Shutdown(ctx))
}

// Abandon gives up [Send], [Recv] or both, for a caller that will read no more of
// their completions. It cancels the outstanding operations as Close does, but
// without completions or counts, refuses further ones, and unbinds the queues and
// counters. The buffers are free when it returns. A [SharedRx] is not affected.
func (ep *Endpoint) Abandon(directions Flags) error {
	err := errno.Invalid.With("want Send, Recv or both, not " + directions.String())
	if directions != 0 && directions&^(Send|Recv) == 0 {
		err = ep.engine.Abandon(engine.Flags(directions))
	}
	return opError("abandon", Address{}, err)
}

// Close cancels the operations that are outstanding, each with a completion or
// a return from its call, and frees ep.
//
// It first gets injected messages to their peers, and has each peer confirm, which
// takes at most [Config.Linger]. If one has not by then, Close returns [ErrIO] to
// tell of possible loss; ep is closed all the same.
// It fails with [ErrBusy], and does nothing, while ep has an alias.
func (ep *Endpoint) Close() error {
	if ep.alias != nil {
		return ep.closeAlias()
	}
	if err := ep.aliases.close(); err != nil {
		return opError("close", Address{}, err)
	}
	err := opError("close", Address{}, ep.engine.Close())
	ep.mu.Lock()
	defer ep.mu.Unlock()
	ep.eq.unbind(ep.engine)
	for _, users := range ep.uses {
		users.done()
	}
	for _, object := range ep.owned {
		err = errors.Join(err, object.Close())
	}
	return err
}
