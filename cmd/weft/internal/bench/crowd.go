package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// joinWithin keeps a server from waiting for the endpoints of a client that has died.
const joinWithin = 10 * time.Second

// gather makes a route for each of the client's further endpoints, and keeps those that are not idle.
func (l *link) gather(connect func() (control.Conn, error)) {
	for i := 0; i < max(l.Peers-1, 0)+l.IdlePeers && l.err == nil; i++ {
		if r, err := connect(); err != nil {
			l.err = fmt.Errorf("peer %d: %w", i+2, err)
		} else if len(l.routes) < l.Peers {
			l.routes = append(l.routes, r)
		}
	}
}

// sendCrowd opens the client's further endpoints, on the queue of its first. Each
// makes itself known by a message with the tag.
func (l *link) sendCrowd(tag uint64) {
	l.gather(func() (control.Conn, error) {
		ep, err := l.ep.Domain().NewEndpoint(l.ep.Info(), nil)
		if err == nil {
			l.crowd = append(l.crowd, ep)
			err = cmp.Or(ep.BindAddressVector(l.ep.AddressVector()), ep.BindCompletionQueue(l.cq, weft.Send|weft.Recv), ep.Enable())
		}
		if err == nil {
			// Waiting for each keeps the server's order the same as ours.
			err = ep.SendOp(l.ctx, &weft.Op{Peer: l.tx.Peer, Tag: tag, Flags: weft.Tagged | weft.DeliveryComplete})
		}
		return control.Conn{Endpoint: ep, Peer: l.tx.Peer}, err
	})
}

// admitCrowd is the server's side of sendCrowd.
func (l *link) admitCrowd(tag uint64) {
	l.gather(func() (control.Conn, error) {
		ctx, cancel := context.WithTimeout(l.ctx, joinWithin)
		defer cancel()
		msg, err := l.ep.Recv(ctx, weft.AnyPeer, tag, nil)
		return control.Conn{Endpoint: l.ep, Peer: msg.From}, err
	})
}

// The contexts of the receives that postUnmatched makes. Those below are messages' phases.
const unmatchedContext = period

// postUnmatched posts receives for tags that nobody sends.
func (l *link) postUnmatched() {
	for l.err == nil && l.unmatched < l.Unmatched {
		op := weft.Op{Tag: tagUnmatched + uint64(l.unmatched), Context: unmatchedContext, Flags: weft.Tagged}
		if l.err = l.ep.PostRecv(&op); l.err == nil {
			l.unmatched++
		}
	}
}
