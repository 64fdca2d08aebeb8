package weft

import (
	"context"

	"github.com/weft-fabric/weft/internal/engine"
)

// A Peer is a handle on a remote endpoint.
//
// An [AddressVector] gives handles that are good on every endpoint bound to it. A sender that is in no
// vector, a stranger, gets one that is good on the endpoint that it has called, until it has left and
// its last message has been received. Once a message or an event has named a peer, it keeps that handle for
// as long, whether or not its address is inserted or removed meanwhile. Only in a domain of type [AVTable]
// does the handle follow the vector.
type Peer uint64

// AnyPeer is the zero Peer. It lets a receive match every sender. It is the source of a completion
// on a MSG endpoint, and that of a stranger's with [CapSourceErr] or [AVTable].
const AnyPeer Peer = 0

// PeerAddr returns the address of a peer. That of a stranger is what it calls itself, which need not lead to
// it: answer by its handle. The last 256 strangers that have left are still known, and for 3 s the last 16,384.
func (ep *Endpoint) PeerAddr(peer Peer) (Address, error) {
	name, err := ep.engine.PeerName(engine.Addr(peer))
	return ep.provider.address(name), opError("look up", Address{}, err)
}

// PeerContext returns a context that ends once the peer's present connection is over and its last message
// has been received. [context.Cause] is then an [*Error] that says why. If that is so already, or
// the peer has yet to connect, the context has ended. Closing a connection to make room does not end it.
//
// What a handler allocates for a client is therefore freed, whenever the client leaves, by
//
//	context.AfterFunc(ep.PeerContext(msg.From), free)
func (ep *Endpoint) PeerContext(peer Peer) context.Context {
	return ep.engine.PeerContext(engine.Addr(peer))
}

// Disconnect ends the connection to a peer at once, and drops the messages of that peer that no receive
// or probe has taken. What is pending with it fails with [ErrConnAborted]. To the peer it is as if
// this process had died. Either side may connect again. A peer that has no connection is no error, unless it was a stranger.
func (ep *Endpoint) Disconnect(peer Peer) error {
	return opError("disconnect", Address{}, ep.engine.Disconnect(engine.Addr(peer)))
}
