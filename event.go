package weft

import (
	"strconv"

	"github.com/weft-fabric/weft/internal/engine/session"
)

// An EventKind says what has happened to a connection. An RDM endpoint has one
// with each peer that it talks to, so its events tell of peers coming and going.
type EventKind uint8

// The kinds of event.
const (
	// EventRequest brings a Request, and the connector's Data, to a passive endpoint.
	EventRequest = EventKind(session.Requested)
	// EventConnected comes to both endpoints. The connector gets the acceptor's Data.
	EventConnected = EventKind(session.Connected)
	// EventShutdown says that the connection is over. Err is nil if either side
	// shut it down, or the peer closed. Messages that have arrived can still be received;
	// [Endpoint.PeerContext] tells when the last has been.
	EventShutdown = EventKind(session.Disconnected)
	// EventFailed says that no connection was made, and Err why. After a reject it
	// is [ErrConnRefused], with the listener's Data.
	EventFailed = EventKind(session.Failed)
	// EventPosted brings the Data of [EventQueue.Post].
	EventPosted = EventFailed + 1
)

// String returns a word for k, such as "connected".
func (k EventKind) String() string {
	if k < EventRequest || k > EventPosted {
		return "EventKind(" + strconv.Itoa(int(k)) + ")"
	}
	return [...]string{"request", "connected", "shutdown", "failed", "posted"}[k-EventRequest]
}

// An Event is news of a connection.
type Event struct {
	Kind     EventKind
	Endpoint *Endpoint    // unless Kind is EventRequest
	Request  *ConnRequest // if it is
	Addr     Address      // the peer's
	Peer     Peer         // on an RDM endpoint, the handle that the peer's messages come from
	Data     []byte
	Err      error
}

func (p apiProvider) event(e session.Event) Event {
	peer := p.address(e.Name)
	return Event{Kind: EventKind(e.Kind), Addr: peer, Peer: Peer(e.From), Data: e.Data, Err: opError("connection to", peer, e.Err)}
}
