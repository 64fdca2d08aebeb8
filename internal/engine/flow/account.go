package flow

import (
	"math"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

var (
	// reserve is what a peer may have waiting even when the budget is spent.
	reserve = wire.Credit{Headers: wire.InitialHeaders, Bytes: wire.InitialBytes}
	// maxWindow is the most credit that one peer is given at a time.
	maxWindow = wire.Credit{Headers: 4096, Bytes: 8 << 20}
	// unlimited stands in for credit towards a peer that has no use for it.
	unlimited = wire.Credit{Headers: math.MaxInt, Bytes: math.MaxInt}
)

// A Conn is the connection that an account is for.
type Conn interface {
	// SendCredit queues a Grant, a Recall or a Return.
	SendCredit(wire.Kind, wire.Credit)
	// Schedule has [Account.Grant] called soon.
	Schedule()
}

// An Account is one connection's credit in both directions.
type Account struct {
	budget *Budget
	conn   Conn

	credit     wire.Credit // ours to spend
	starving   bool        // a message has been found waiting for it
	OffersOnly bool        // the peer has not funded us

	// unfunded means that the peer may send only offers, which wait for a receive and
	// end with the connection: what departed peers have left behind fills the budget.
	unfunded bool
	metered  bool // it is open, and the peer goes by credit
	departed bool // what it holds is orphaned
	needy    bool // a grant is due

	granted wire.Credit // the peer's to spend
	low     wire.Credit // when to top it up
	window  wire.Credit // what to top it up to; it doubles with use
	held    wire.Credit // taken up by its messages

	inStarved, inRich list.Node[Account]
}

// Init makes a an account that has no credit yet.
func (a *Account) Init(b *Budget, c Conn) { a.budget, a.conn = b, c }

// Fund decides, for the handshake, whether the peer starts with credit for whole messages.
func (a *Account) Fund() bool {
	a.unfunded = a.budget.exhausted()
	return !a.unfunded
}

// Open gives both sides their first credit. A peer that is not metered has to be stopped otherwise.
func (a *Account) Open(metered bool) {
	if a.metered = metered; !metered {
		a.credit = unlimited
		return
	}
	a.credit, a.granted, a.window = reserve, reserve, reserve
	if a.setLow(); a.unfunded {
		a.wantGrant()
	}
}

// Close takes back the peer's credit. What it holds can still be released.
func (a *Account) Close() {
	b := a.budget
	b.starved.Drop(&a.inStarved)
	if b.rich.Drop(&a.inRich); a.metered {
		b.refund(weight(a.granted) - weight(reserve))
	}
	if a.held.Headers > 0 {
		a.Hold(wire.Credit{Bytes: departedCost})
	}
	a.granted, a.departed = wire.Credit{}, true
	b.orphaned += weight(a.held)
}

// Receive handles the peer's Grant, Recall or Return.
func (a *Account) Receive(kind wire.Kind, n wire.Credit) error {
	switch {
	case kind == wire.Grant && max(a.credit.Headers, a.credit.Bytes) <= math.MaxInt32:
		a.credit.Headers += n.Headers
		a.credit.Bytes += n.Bytes
		a.starving, a.OffersOnly = a.starving && n.Headers == 0, a.OffersOnly && n != wire.Credit{}
		a.conn.Schedule()
	case kind == wire.Recall:
		n = wire.Credit{Headers: max(a.credit.Headers-reserve.Headers, 0), Bytes: max(a.credit.Bytes-reserve.Bytes, 0)}
		a.credit.Headers -= n.Headers
		a.credit.Bytes -= n.Bytes
		a.conn.SendCredit(wire.Return, n)
	case kind == wire.Return && n.Headers <= a.granted.Headers && n.Bytes <= a.granted.Bytes:
		a.granted.Headers -= n.Headers
		a.granted.Bytes -= n.Bytes
		a.setLow()
		if a.budget.refund(weight(n)); !a.budget.starved.Empty() {
			a.budget.recall()
		}
	default:
		return errno.Protocol.With("more credit than there can be")
	}
	return nil
}

// Allowance returns how many bytes our next message may bring unasked, or -1 if it has to be an offer.
func (a *Account) Allowance() int {
	if a.OffersOnly {
		return -1
	}
	return max(a.credit.Bytes, wire.FreeBytes)
}

// CanPay reports whether a message of the given size can be sent whole, unless only offers can.
func (a *Account) CanPay(size int) bool {
	return a.credit.Headers > 0 && (size <= wire.FreeBytes || size <= a.credit.Bytes)
}

// IsSpent reports whether no message can be sent.
func (a *Account) IsSpent() bool { return a.credit.Headers == 0 }

// Starve notes that a message waits for credit, and reports whether that is news.
func (a *Account) Starve() bool {
	was := a.starving
	a.starving = true
	return !was
}

// Left returns how many messages we can send, and what their bytes may cost.
func (a *Account) Left() (messages, cost int) { return a.credit.Headers, a.credit.Bytes }

// Pay spends our credit on n messages, and on the bytes that they bring unasked.
func (a *Account) Pay(n, cost int) {
	a.credit.Headers -= n
	a.credit.Bytes -= cost
}
