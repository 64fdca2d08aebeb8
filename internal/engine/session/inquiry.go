package session

import (
	"cmp"
	"time"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// inquireFor bounds an inquiry, which a caller may be waiting for. It outlasts one lost SYN.
const inquireFor = 1500 * time.Millisecond

// An Inquiry asks which endpoint listens at a name, on a connection of its own that the answer ends.
type Inquiry struct {
	Hello   *wire.Hello // of the one who asks, with the context that is meant
	Ticket  wire.Ticket
	About   uint64        // the nonce of a connection, if not zero
	Timeout time.Duration // of peers; zero for none
	// Done is called later with the endpoint's id, or with zero if none answers, and
	// with whether it holds that connection.
	Done func(id uint64, holds bool)
}

// Inquiries are those under way. The zero value has none.
type Inquiries struct{ all list.List[inquiry] }

// An inquiry is the handler of its connection.
type inquiry struct {
	Inquiry
	w      *progress.Worker
	owner  *Inquiries
	nonce  uint64
	unsent []byte
	link   transport.Conn
	answer wire.HelloReader
	timer  loop.Timer
	node   list.Node[inquiry]
}

// Start makes an inquiry on what dial returns.
func (s *Inquiries) Start(w *progress.Worker, ask Inquiry, dial func(transport.Handler) (transport.Conn, error)) {
	q := &inquiry{Inquiry: ask, w: w, owner: s, nonce: random.Uint64()}
	q.Hello.Private = (&wire.Card{Nonce: q.nonce, Stale: q.About, Proof: q.Ticket.Prove(false, q.nonce)}).Bytes()
	q.unsent = wire.AppendHello(nil, q.Hello)
	patience := min(cmp.Or(q.Timeout/4, inquireFor), inquireFor)
	link, err := dial(q)
	if q.link = link; err != nil {
		q.link, patience = nil, 0
	}
	s.all.Push(&q.node, q)
	w.Loop.After(&q.timer, patience, func() { q.end(0, false) })
}

// End ends them all, unanswered.
func (s *Inquiries) End() {
	for !s.all.Empty() {
		s.all.First().end(0, false)
	}
}

func (q *inquiry) end(id uint64, holds bool) {
	q.owner.all.Remove(&q.node)
	if q.w.Loop.Stop(&q.timer); q.link != nil {
		q.link.Close()
	}
	q.Done(id, holds)
}

// Writable implements [transport.Handler].
func (q *inquiry) Writable() {
	if len(q.unsent) > 0 {
		q.unsent = q.unsent[q.link.Write(q.unsent, nil):]
		q.w.Rearm()
	}
}

func (q *inquiry) Receive(b []byte) {
	switch h, _, err := q.answer.Read(b); {
	case h == nil && err == nil:
	case h != nil && h.Version == wire.Version && h.Reason == wire.Answered && AnswersWith(h, q.Ticket, q.nonce):
		card, _ := wire.ParseCard(h) // a bad one has no nonce
		q.end(h.ID, card.Nonce != 0)
	default:
		q.end(0, false)
	}
}

func (q *inquiry) Closed(error) { q.end(0, false) }
func (*inquiry) Window() []byte { return nil }
func (*inquiry) Filled(int)     {}

// AnswersWith reports whether the listener that has sent h knows ticket, if there is one.
func AnswersWith(h *wire.Hello, ticket wire.Ticket, nonce uint64) bool {
	card, _ := wire.ParseCard(h) // a bad one has no proof
	return ticket.Accepts(card.Proof, true, nonce)
}
