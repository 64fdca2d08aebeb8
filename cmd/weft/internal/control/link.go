package control

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/weft-fabric/weft"
)

// A Link is an endpoint of any type, the objects bound to it, and the way to one peer.
type Link struct {
	Conn
	Counters map[weft.Flags]*weft.Counter // by event

	events  *weft.EventQueue // nil unless the endpoint is MSG
	objects []io.Closer      // in the order made
}

// LinkOptions vary a link. The zero value has one queue that gets every completion.
type LinkOptions struct {
	Config    *weft.Config
	Selective bool
	Counted   []weft.Flags // the events that each get a counter
}

// NewLink returns a link that has no peer yet, and that the caller must close.
func NewLink(info weft.Info, o LinkOptions) (*Link, error) {
	l := &Link{Counters: map[weft.Flags]*weft.Counter{}}
	if err := l.open(info, o); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Link) open(info weft.Info, o LinkOptions) error {
	domain, err := weft.OpenDomain(info)
	if err != nil {
		return err
	}
	// A new domain is open, so it makes these without fail.
	cq, _ := domain.NewCompletionQueue()
	av, _ := domain.NewAddressVector()
	l.objects = append(l.objects, domain, cq, av)
	for _, event := range o.Counted {
		l.Counters[event], _ = domain.NewCounter()
		l.objects = append(l.objects, l.Counters[event])
	}
	if info.Endpoint.Type == weft.MSG {
		l.events = weft.NewEventQueue()
		l.objects = append(l.objects, l.events)
	}
	if l.Endpoint, err = domain.NewEndpoint(info, o.Config); err != nil {
		return err
	}
	l.objects = append(l.objects, l.Endpoint)

	flags := weft.Send | weft.Recv
	if o.Selective {
		flags |= weft.Selective
	}
	err = l.Endpoint.BindCompletionQueue(cq, flags)
	for event, c := range l.Counters {
		err = cmp.Or(err, l.Endpoint.BindCounter(c, event))
	}
	if l.Connected() {
		return cmp.Or(err, l.Endpoint.BindEventQueue(l.events))
	}
	return cmp.Or(err, l.Endpoint.BindAddressVector(av), l.Endpoint.Enable())
}

// Connected reports whether l's endpoint is MSG, so that its peer need not learn its address.
func (l *Link) Connected() bool { return l.events != nil }

// Reach makes the endpoint at addr l's peer. Only a MSG endpoint connects at once, and waits for that.
func (l *Link) Reach(ctx context.Context, addr weft.Address) (err error) {
	if !l.Connected() {
		l.Peer, err = l.Endpoint.AddressVector().Insert(addr)
	} else if err = l.Endpoint.Connect(addr, nil); err == nil {
		_, err = l.await(ctx, weft.EventConnected)
	}
	return err
}

// Accept is the other side of [Link.Reach]. It announces where l can be reached. A MSG endpoint then waits until it
// has been, and any other takes the peer whose address learn returns.
func (l *Link) Accept(ctx context.Context, announce func(weft.Address) error, learn func() (weft.Address, error)) error {
	if !l.Connected() {
		if err := announce(l.Endpoint.Addr()); err != nil {
			return err
		}
		peer, err := learn()
		if err != nil {
			return err
		}
		return l.Reach(ctx, peer)
	}
	listener, err := weft.NewPassiveEndpoint(l.Endpoint.Info(), nil)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // the connection goes on
	if err := cmp.Or(listener.BindEventQueue(l.events), listener.Listen()); err != nil {
		return err
	}
	if err := announce(listener.Addr()); err != nil {
		return err
	}
	event, err := l.await(ctx, weft.EventRequest)
	if err != nil {
		return err
	}
	if err = l.Endpoint.Accept(event.Request, nil); err == nil {
		_, err = l.await(ctx, weft.EventConnected)
	}
	return err
}

// await returns the next event, which must be of the given kind.
func (l *Link) await(ctx context.Context, kind weft.EventKind) (weft.Event, error) {
	event, err := l.events.Wait(ctx)
	if err = cmp.Or(err, event.Err); err == nil && event.Kind != kind {
		err = fmt.Errorf("the connection's event is %q instead of %q", event.Kind, kind)
	}
	return event, err
}

// Close has no errors to tell: by now every result is in and checked, or the work has failed.
func (l *Link) Close() {
	for _, object := range slices.Backward(l.objects) {
		_ = object.Close()
	}
}
