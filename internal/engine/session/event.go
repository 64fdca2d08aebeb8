package session

import (
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/errno"
)

// An EventKind says what has happened to a connection.
type EventKind uint8

// The kinds of event.
const (
	Requested    EventKind = iota + 1 // a passive endpoint has a Request
	Connected                         // Data is the acceptor's
	Disconnected                      // Err is set unless the peer took leave
	Failed                            // no connection was made; Data is the reject's
)

// An Event is news of a connection.
type Event struct {
	Kind    EventKind
	Request *ConnRequest
	Name    string  // the peer's
	From    av.Addr // its handle on an RDM endpoint
	Data    []byte
	Err     error
}

// The errors about event queues.
var (
	ErrNoEvents  = errno.BadState.With("no event queue is bound")
	ErrHasEvents = errno.Invalid.With("an event queue is bound already")
)

// news returns an event about p, which is blank if there is nobody to tell. One about its end
// is told only when p has been let go of, so that its reader finds the handle free unless something else holds p.
func (s *Set) news(kind EventKind, p *Peer, err error) Event {
	if p = p.Root(); s.Notify == nil || s.phase == Closing {
		return Event{}
	}
	return Event{Kind: kind, Name: p.name, From: p.Show(), Err: err}
}

// tell gives an RDM endpoint's event queue such news.
func (s *Set) tell(news Event) {
	if news.Kind != 0 {
		s.Notify(news)
	}
}
