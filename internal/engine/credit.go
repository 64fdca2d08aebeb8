package engine

import (
	"math"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// headerCost covers an inbound, its slab slot and its share of a hash table.
const headerCost = 448

// departedCost covers what is kept of a connection and its peer while messages outlast them.
const departedCost = 3 << 10

var (
	// reserve is what a peer may have waiting even when the budget is spent.
	reserve = wire.Credit{Headers: wire.InitialHeaders, Bytes: wire.InitialBytes}
	// maxWindow is the most credit that one peer is given at a time.
	maxWindow = wire.Credit{Headers: 4096, Bytes: 8 << 20}
	// unlimited stands in for credit towards a peer that has no use for it.
	unlimited = wire.Credit{Headers: math.MaxInt, Bytes: math.MaxInt}
)

func weight(c wire.Credit) int { return c.Headers*headerCost + c.Bytes }

// A budget is an endpoint's memory for messages that have no receive. Credit
// that has been granted counts as if it were used.
//
// Payloads stop at one floor, so that headers can still arrive and match.
// Headers stop at a lower one, and what is under that pays for reserves, which
// are not counted again: thousands of idle peers must not starve the busy ones.
type budget struct {
	size, free               int
	bytesFloor, headersFloor int
	orphaned                 int             // taken up by the messages of connections that have ended
	starved                  list.List[conn] // cannot send until room is made
	rich                     list.List[conn] // hold credit beyond their reserve
}

func (b *budget) init(size int) {
	b.size, b.free, b.bytesFloor, b.headersFloor = size, size, size/8*3, size/8
}

// exhausted reports whether a new peer must leave nothing behind. Connected peers alone
// never bring that about, or one could take another's reserve.
func (b *budget) exhausted() bool { return b.orphaned >= b.size }

func (b *budget) serveStarved() {
	for !b.starved.Empty() {
		b.starved.Pop().wantGrant()
	}
}

// refund returns n bytes to b. The starved are served only once that is worth
// a frame to each.
func (b *budget) refund(n int) {
	b.free += n
	if !b.starved.Empty() && b.free-b.headersFloor >= b.headersFloor/8 {
		b.serveStarved()
	}
}

// An account is one connection's credit in both directions.
type account struct {
	credit     wire.Credit // ours to spend
	starving   bool        // a message has been found waiting for it
	offersOnly bool        // the peer has not funded us

	// unfunded means that the peer may send only offers, which wait for a receive and
	// end with the connection: what departed peers have left behind fills the budget.
	unfunded bool
	departed bool // what it holds is orphaned

	granted wire.Credit // the peer's to spend
	held    wire.Credit // taken up by its messages
	window  wire.Credit // what granted is topped up to; it doubles with use
	low     wire.Credit // when to top it up
	needy   bool        // a grant is due

	inStarved, inRich list.Node[conn]
}

func (c *conn) openAccount() {
	if c.compat != nil {
		c.credit = unlimited
		return
	}
	c.credit, c.granted, c.window = reserve, reserve, reserve
	if c.setLow(); c.unfunded {
		c.wantGrant()
	}
}

func (c *conn) closeAccount() {
	b := &c.ep.budget
	b.starved.Drop(&c.inStarved)
	b.rich.Drop(&c.inRich)
	if c.window != (wire.Credit{}) {
		b.refund(weight(c.granted) - weight(reserve))
	}
	if c.held.Headers > 0 {
		c.hold(wire.Credit{Bytes: departedCost})
	}
	c.granted, c.departed = wire.Credit{}, true
	b.orphaned += weight(c.held)
}

// reserveSpent returns what the budget has been credited with for c's reserve, which it was never charged for.
func (c *conn) reserveSpent() int {
	if c.window == (wire.Credit{}) {
		return 0
	}
	return max(weight(reserve)-weight(c.granted), 0)
}

func (c *conn) setLow() {
	if c.low = (wire.Credit{Headers: c.granted.Headers / 2, Bytes: c.granted.Bytes / 2}); c.unfunded {
		c.low.Bytes = math.MaxInt // so that no message takes a short cut past charge
	}
}

// pay spends our credit on a message that brings size bytes unasked.
func (c *conn) pay(size int) {
	c.traffic.SentMessages++
	c.stamp()
	if c.used = true; c.compat == nil {
		c.credit.Headers--
		c.credit.Bytes -= wire.Cost(size)
	}
}

// affordsAmply reports whether the peer can pay for a message that brings size bytes
// unasked, and will then not need a grant yet.
func (c *conn) affordsAmply(size int) bool {
	return c.granted.Headers-1 > c.low.Headers && c.granted.Bytes-wire.Cost(size) >= c.low.Bytes
}

func (c *conn) spend(size int) {
	cost := wire.Cost(size)
	c.stamp()
	c.granted.Headers--
	c.granted.Bytes -= cost
	c.ep.budget.free += headerCost + cost
}

// charge spends the peer's credit on the message whose header is f.
func (c *conn) charge(f *wire.Frame) error {
	if c.granted.Headers == 0 || wire.Cost(f.Size) > c.granted.Bytes || c.unfunded && (f.Kind != wire.Offer || f.Size > 0) {
		return errno.Protocol.With("a message without credit")
	}
	c.spend(f.Size)
	if f.Flags&wire.Short != 0 {
		c.window.Bytes = max(c.window.Bytes, 2*min(f.Length, c.traits.Eager))
		c.low.Bytes = math.MaxInt
	}
	if c.granted.Headers <= c.low.Headers || c.granted.Bytes < c.low.Bytes {
		c.wantGrant()
	}
	return nil
}

func (c *conn) wantGrant() {
	c.needy = c.compat == nil
	c.touch()
}

// hold counts memory for one of the peer's messages.
func (c *conn) hold(n wire.Credit) {
	c.held.Headers += n.Headers
	c.held.Bytes += n.Bytes
	c.ep.budget.free -= weight(n)
}

func (c *conn) unhold(n wire.Credit) {
	if c.held.Headers -= n.Headers; c.departed && n.Headers > 0 && c.held.Headers == 0 {
		n.Bytes += departedCost
	}
	c.held.Bytes -= n.Bytes
	b := &c.ep.budget
	if was := b.exhausted(); c.departed {
		if b.orphaned -= weight(n); was && !b.exhausted() {
			b.serveStarved()
		}
	}
	if b.refund(weight(n)); c.held.Headers < reserve.Headers && b.starved.Has(&c.inStarved) {
		b.starved.Remove(&c.inStarved)
		c.wantGrant()
	}
}

// hasRoom reports whether a payload of n bytes can be kept without credit.
func (c *conn) hasRoom(n int) bool {
	b := &c.ep.budget
	if c.unfunded && b.exhausted() {
		return false
	}
	if c.held.Headers <= reserve.Headers && n <= reserve.Bytes-c.held.Bytes-c.granted.Bytes {
		return true
	}
	if wire.Cost(n) == 0 {
		return b.free >= b.headersFloor
	}
	return n <= b.free-b.bytesFloor
}

// grant tops up whichever of the peer's credits is low.
func (c *conn) grant() {
	b := &c.ep.budget
	if c.needy = false; c.unfunded && !b.exhausted() {
		c.unfunded = false
		c.emit(&wire.Frame{Kind: wire.Grant})
	}
	var (
		more  wire.Credit
		tight bool
	)
	// share returns how much to add: what the window lacks, as far as a quarter of
	// what is to spare allows, and in any case what is left of the reserve.
	share := func(window, granted, spare, reserved int) int {
		tight = tight || spare/4 < window-granted
		return max(min(window-granted, spare/4), reserved-granted, 0)
	}
	if c.granted.Headers <= c.low.Headers {
		c.window.Headers = min(2*c.window.Headers, maxWindow.Headers)
		more.Headers = share(c.window.Headers, c.granted.Headers, (b.free-b.headersFloor)/headerCost, reserve.Headers-c.held.Headers)
		c.granted.Headers += more.Headers
		c.low.Headers = c.granted.Headers / 2
	}
	if c.granted.Bytes < c.low.Bytes && !c.unfunded {
		c.window.Bytes = min(2*c.window.Bytes, maxWindow.Bytes)
		more.Bytes = share(c.window.Bytes, c.granted.Bytes, b.free-b.bytesFloor, reserve.Bytes-c.held.Bytes)
		c.granted.Bytes += more.Bytes
		c.low.Bytes = c.granted.Bytes / 2
	}
	b.free -= weight(more)
	if more != (wire.Credit{}) {
		c.emit(&wire.Frame{Kind: wire.Grant, Credit: more})
	}
	if c.granted.Headers == 0 || c.unfunded {
		b.starved.Add(&c.inStarved, c)
	}
	if b.rich.Drop(&c.inRich); tight {
		b.recall()
	}
	if c.granted.Headers > reserve.Headers || c.granted.Bytes > reserve.Bytes {
		b.rich.Push(&c.inRich, c)
	}
}

// recall asks back the credit of the peer that has gone longest without a grant.
func (b *budget) recall() {
	if c := b.rich.Pop(); c != nil {
		c.window = reserve
		c.emit(&wire.Frame{Kind: wire.Recall})
	}
}

func (c *conn) creditFrame(f *wire.Frame) error {
	n := f.Credit
	switch {
	case f.Kind == wire.Grant && max(c.credit.Headers, c.credit.Bytes) <= math.MaxInt32:
		c.credit.Headers += n.Headers
		c.credit.Bytes += n.Bytes
		c.starving, c.offersOnly = c.starving && n.Headers == 0, c.offersOnly && n != wire.Credit{}
		c.touch()
	case f.Kind == wire.Recall:
		n = wire.Credit{Headers: max(c.credit.Headers-reserve.Headers, 0), Bytes: max(c.credit.Bytes-reserve.Bytes, 0)}
		c.credit.Headers -= n.Headers
		c.credit.Bytes -= n.Bytes
		c.emit(&wire.Frame{Kind: wire.Return, Credit: n})
	case f.Kind == wire.Return && n.Headers <= c.granted.Headers && n.Bytes <= c.granted.Bytes:
		c.granted.Headers -= n.Headers
		c.granted.Bytes -= n.Bytes
		c.setLow()
		b := &c.ep.budget
		if b.refund(weight(n)); !b.starved.Empty() {
			b.recall()
		}
	default:
		return errno.Protocol.With("more credit than there can be")
	}
	return nil
}
