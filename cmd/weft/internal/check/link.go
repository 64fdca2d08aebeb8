package check

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/weft-fabric/weft"
)

// events are what counters count.
var events = []weft.Flags{weft.Send, weft.Recv, weft.Read, weft.Write, weft.RemoteRead, weft.RemoteWrite}

// A linkKind is what the cases that share a link have in common.
type linkKind struct {
	endpointType weft.EndpointType
	binding      style
}

// A link is one side's endpoint under test, connected to the other's.
type link struct {
	ep       *weft.Endpoint
	peer     weft.Peer
	cq       *weft.CompletionQueue
	eq       *weft.EventQueue
	counters map[weft.Flags]*weft.Counter // by event
	objects  []io.Closer                  // in the order made
}

// close has no errors to tell: the last case has been verified, or has failed.
func (l *link) close() {
	for _, object := range slices.Backward(l.objects) {
		_ = object.Close()
	}
}

// open makes an endpoint, and the objects that a style binds to it.
func (l *link) open(info weft.Info, binding style) error {
	domain, err := weft.OpenDomain(info)
	if err != nil {
		return err
	}
	l.eq = weft.NewEventQueue()
	l.objects = append(l.objects, domain, l.eq)
	if l.cq, err = domain.NewCompletionQueue(); err != nil {
		return err
	}
	l.objects = append(l.objects, l.cq)
	av, err := domain.NewAddressVector()
	if err != nil {
		return err
	}
	l.objects = append(l.objects, av)
	if binding == counter {
		if err := l.makeCounters(domain); err != nil {
			return err
		}
	}
	if l.ep, err = domain.NewEndpoint(info, &weft.Config{Linger: -1}); err != nil {
		return err
	}
	l.objects = append(l.objects, l.ep)

	flags := weft.Send | weft.Recv
	if binding != queue {
		flags |= weft.Selective
	}
	err = l.ep.BindCompletionQueue(l.cq, flags)
	for event, c := range l.counters {
		err = cmp.Or(err, l.ep.BindCounter(c, event))
	}
	if info.Endpoint.Type == weft.MSG {
		return cmp.Or(err, l.ep.BindEventQueue(l.eq))
	}
	return cmp.Or(err, l.ep.BindAddressVector(av), l.ep.Enable())
}

func (l *link) makeCounters(domain *weft.Domain) error {
	l.counters = map[weft.Flags]*weft.Counter{}
	for _, event := range events {
		c, err := domain.NewCounter()
		if err != nil {
			return err
		}
		l.counters[event], l.objects = c, append(l.objects, c)
	}
	return nil
}

// dial connects the client's link to the server's.
func (l *link) dial(ctx context.Context, addr weft.Address) (err error) {
	if l.ep.Info().Endpoint.Type == weft.MSG {
		if err = l.ep.Connect(addr, nil); err == nil {
			_, err = l.await(ctx, weft.EventConnected)
		}
		return err
	}
	if l.peer, err = l.ep.AddressVector().Insert(addr); err != nil {
		return err
	}
	return l.ep.SendOp(ctx, &weft.Op{Peer: l.peer})
}

// accept announces where the server's link is, and waits for dial. It never dials
// back, since the client may be out of reach.
func (l *link) accept(ctx context.Context, announce func(weft.Address)) error {
	if l.ep.Info().Endpoint.Type == weft.MSG {
		return l.acceptMSG(ctx, announce)
	}
	announce(l.ep.Addr())
	greeting, err := l.ep.RecvOp(ctx, new(weft.Op))
	if err != nil {
		return err
	}
	addr, err := l.ep.PeerAddr(greeting.From)
	if err == nil {
		l.peer, err = l.ep.AddressVector().Insert(addr)
	}
	return err
}

func (l *link) acceptMSG(ctx context.Context, announce func(weft.Address)) error {
	listener, err := weft.NewPassiveEndpoint(l.ep.Info(), nil)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // the connection goes on
	if err := cmp.Or(listener.BindEventQueue(l.eq), listener.Listen()); err != nil {
		return err
	}
	announce(listener.Addr())
	event, err := l.await(ctx, weft.EventRequest)
	if err != nil {
		return err
	}
	if err = l.ep.Accept(event.Request, nil); err == nil {
		_, err = l.await(ctx, weft.EventConnected)
	}
	return err
}

// await returns the next event, which must be of the given kind.
func (l *link) await(ctx context.Context, kind weft.EventKind) (weft.Event, error) {
	event, err := l.eq.Wait(ctx)
	if err = cmp.Or(err, event.Err); err == nil && event.Kind != kind {
		err = fmt.Errorf("the connection's event is %q instead of %q", event.Kind, kind)
	}
	return event, err
}

// drained reports whether every posted operation has ended. It makes no progress.
func (l *link) drained() bool {
	info := l.ep.Info()
	sends, recvs := l.ep.Room()
	return sends == info.Tx.Size && recvs == info.Rx.Size
}
