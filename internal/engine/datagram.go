package engine

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
)

// dgram is what a DGRAM endpoint has instead of connections. It is its port's handler.
type dgram struct {
	ep      *Endpoint
	port    transport.Port
	outbox  list.List[op]                    // sends that wait for room
	lookups map[*session.Peer]*list.List[op] // and those that wait for a host name to be resolved
	unsent  int                              // in both
	closer  progress.Wait                    // waits for there to be none
	pieces  [][]byte

	anyone   match.Source // no receive is directed at it
	inPaused list.Node[dgram]
}

var errUnsent = errno.TimedOut.With("an injected datagram has not left")

func (e *Endpoint) bindPort() (err error) {
	b := &dgram{ep: e, lookups: map[*session.Peer]*list.List[op]{}}
	if b.port, err = e.peers.BindPort(b); err == nil {
		e.dgram = b
	}
	return err
}

// send is Endpoint.send for a request that has been admitted.
func (b *dgram) send(r *Request, flags Flags, blocking bool) (*op, error) {
	e := b.ep
	p, err := e.peers.PeerAt(r.Peer)
	switch size := r.Size() - e.cfg.Prefix; {
	case err != nil:
		return nil, err
	case flags&(RemoteData|DeliveryComplete|MatchComplete|Fence) != 0:
		return nil, request.ErrNotDatagram
	case size < 0:
		return nil, errno.Invalid.With(fmt.Sprintf("%d bytes, which leave no room for the prefix of %d", r.Size(), e.cfg.Prefix))
	case size > e.cfg.MaxDatagram:
		return nil, errno.MessageSize.With(fmt.Sprintf("%d bytes, and a datagram holds %d", size, e.cfg.MaxDatagram))
	}
	o := e.accept(&e.tx, r, flags, blocking)
	r.Fill(&o.buf)
	o.stage, o.peer = outgoing, p
	b.unsent++
	if p.Route == nil && b.lookups[p] == nil {
		err = b.resolve(p)
	}
	if b.queueFor(p).Push(&o.node, o); err != nil {
		b.end(o, err)
	} else if b.outbox.First() == o {
		b.Writable()
	}
	if o.stage == outgoing && flags&Inject != 0 && !blocking {
		o.keepCopy()
	}
	return o, nil
}

// queueFor returns where sends to p wait. A slow resolver so holds up no other peer.
func (b *dgram) queueFor(p *session.Peer) *list.List[op] {
	if p.Route == nil && b.lookups[p] != nil {
		return b.lookups[p]
	}
	return &b.outbox
}

// Writable implements [transport.PortHandler].
func (b *dgram) Writable() {
	for o := b.outbox.First(); o != nil; o = b.outbox.First() {
		err := b.transmit(o)
		if b.ep.w.Rearm(); errors.Is(err, errno.Again) {
			b.ep.peers.Totals.LinkStalls++
			return
		}
		b.end(o, err)
	}
}

func (b *dgram) transmit(o *op) error {
	for at := b.ep.cfg.Prefix; at < o.buf.Len && o.buf.Err() == nil; {
		piece := o.buf.Span(at, o.buf.Len)
		b.pieces, at = append(b.pieces, piece), at+len(piece)
	}
	err := o.buf.Err()
	if err == nil {
		err = b.port.Send(o.peer.Route, b.pieces)
	}
	clear(b.pieces)
	b.pieces = b.pieces[:0]
	return err
}

// end ends the send o, which is in its queue.
func (b *dgram) end(o *op, err error) {
	if b.queueFor(o.peer).Remove(&o.node); err != nil {
		o.fail(&Failure{Err: err, Name: o.peer.Name()})
	} else {
		b.ep.peers.Totals.SentMessages++
		b.ep.peers.Totals.SentBytes += uint64(o.buf.Len - b.ep.cfg.Prefix)
		o.sent()
	}
	if b.unsent--; b.unsent == 0 {
		b.ep.w.End(&b.closer)
	}
}

// resolve finds the route to p, in the background if it has a host name.
func (b *dgram) resolve(p *session.Peer) (err error) {
	name, loop := p.Name(), b.ep.w.Loop
	if _, notNumeric := netip.ParseAddrPort(name); notNumeric == nil {
		p.Route, err = b.port.Route(name)
		return err
	}
	b.lookups[p] = new(list.List[op])
	go func() {
		route, err := b.port.Route(name)
		loop.Post(func() { b.found(p, route, err) })
	}()
	return nil
}

// found ends the look-up of p's name.
func (b *dgram) found(p *session.Peer, route transport.Route, err error) {
	waiting := b.lookups[p]
	for o := range waiting.All {
		if err != nil {
			b.end(o, err)
		} else {
			waiting.Remove(&o.node)
			b.outbox.Push(&o.node, o)
		}
	}
	if delete(b.lookups, p); err == nil {
		b.ep.peers.Resolved(p, route)
		b.Writable()
	}
}

// Wanted implements [transport.PortHandler].
func (b *dgram) Wanted() int {
	n := b.ep.queuesOf(Msg).Posted.Len()
	if n == 0 {
		b.ep.pausedPorts.Add(&b.inPaused, b)
	}
	return n
}

// resumePorts tells the ports that have run out of receives that there is one.
func (e *Endpoint) resumePorts() {
	for !e.pausedPorts.Empty() {
		e.pausedPorts.Pop().port.Listen(true)
	}
	e.w.Rearm()
}

// Datagram implements [transport.PortHandler].
func (b *dgram) Datagram(data []byte, from transport.Route) {
	e := b.ep
	env := envelope{flags: Msg, length: e.cfg.Prefix + len(data)}
	o := e.receiveFor(&env, &b.anyone)
	if o == nil {
		e.cfg.Transport.Counts.Add(1, 0)
		return
	}
	e.peers.Totals.ReceivedMessages++
	e.peers.Totals.ReceivedBytes += uint64(len(data))
	if framed, ok := from.(transport.FramedRoute); ok && e.cfg.Prefix >= len(framed.Headers()) {
		o.buf.CopyIn(e.cfg.Prefix-len(framed.Headers()), framed.Headers())
	}
	o.buf.CopyIn(e.cfg.Prefix, data)
	o.received(e, &env, e.peers.Sender(from.Name(), o.blocking || e.cfg.SourceErr || !e.cfg.Table), nil)
}

// Join returns a handle for a multicast group, whose datagrams e receives if it listens.
func (e *Endpoint) Join(name string, listen bool) (addr Addr, err error) {
	err = e.withDgram(func(b *dgram) error {
		if listen {
			if err := b.port.Join(name, true); err != nil {
				return err
			}
		}
		addr = e.peers.AddGroup(name)
		return nil
	})
	return addr, err
}

// Leave undoes Join.
func (e *Endpoint) Leave(addr Addr, name string, listened bool) error {
	return e.withDgram(func(b *dgram) error {
		if e.peers.RemoveGroup(addr); listened {
			return b.port.Join(name, false)
		}
		return nil
	})
}

func (e *Endpoint) withDgram(f func(*dgram) error) error {
	if err := e.lockOpen(); err != nil {
		return err
	}
	defer e.w.Unlock()
	if e.dgram == nil {
		return errno.NoSys.With("only a DGRAM endpoint has multicast")
	}
	return f(e.dgram)
}

// close gives the injected datagrams that still wait the endpoint's time to linger.
func (b *dgram) close() {
	e := b.ep
	if b.unsent > 0 {
		ctx, cancel := e.w.Within(e.cfg.Linger)
		defer cancel()
		b.closer.Done = false
		e.w.Await(ctx, &b.closer)
	}
	for _, queue := range append(slices.Collect(maps.Values(b.lookups)), &b.outbox) {
		for o := range queue.All {
			e.peers.Lose(o.peer.Name(), errUnsent)
			b.end(o, errEndpointClosed)
		}
	}
	e.pausedPorts.Drop(&b.inPaused)
	b.port.Close()
}
