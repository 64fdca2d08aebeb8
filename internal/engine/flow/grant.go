package flow

import (
	"math"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// Covers reports whether the peer can pay for a message that brings size bytes
// unasked, and will then not need a grant yet. It cannot unless the account is open.
func (a *Account) Covers(size int) bool {
	return a.granted.Headers-1 > a.low.Headers && a.granted.Bytes-wire.Cost(size) >= a.low.Bytes
}

// Spare returns how much more it covers, after one message.
func (a *Account) Spare() (messages, cost int) {
	return a.granted.Headers - 1 - a.low.Headers, a.granted.Bytes - a.low.Bytes
}

// Spend is Charge for n messages that are within that, and for the cost of their bytes.
func (a *Account) Spend(n, cost int) {
	a.granted.Headers -= n
	a.granted.Bytes -= cost
	a.budget.free += n*HeaderCost + cost
}

// Charge spends the peer's credit on the message whose header is f. Messages up to eager
// bytes are meant to come whole.
func (a *Account) Charge(f *wire.Frame, eager int) error {
	switch {
	case !a.metered:
		return nil
	case a.granted.Headers == 0 || wire.Cost(f.Size) > a.granted.Bytes || a.unfunded && (f.Kind != wire.Offer || f.Size > 0):
		return errno.Protocol.With("a message without credit")
	}
	if a.Spend(1, wire.Cost(f.Size)); f.Flags&wire.Short != 0 {
		a.window.Bytes = max(a.window.Bytes, 2*min(f.Length, eager))
		a.low.Bytes = math.MaxInt
	}
	if a.granted.Headers <= a.low.Headers || a.granted.Bytes < a.low.Bytes {
		a.wantGrant()
	}
	return nil
}

func (a *Account) setLow() {
	if a.low = (wire.Credit{Headers: a.granted.Headers / 2, Bytes: a.granted.Bytes / 2}); a.unfunded {
		a.low.Bytes = math.MaxInt // so that it covers nothing
	}
}

func (a *Account) wantGrant() {
	a.needy = a.metered
	a.conn.Schedule()
}

// Grant tops up whichever of the peer's credits is low, if that is due.
func (a *Account) Grant() {
	if a.needy {
		a.grant()
	}
}

func (a *Account) grant() {
	b := a.budget
	if a.needy = false; a.unfunded && !b.exhausted() {
		a.unfunded = false
		a.conn.SendCredit(wire.Grant, wire.Credit{})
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
	if a.granted.Headers <= a.low.Headers {
		a.window.Headers = min(2*a.window.Headers, maxWindow.Headers)
		more.Headers = share(a.window.Headers, a.granted.Headers, (b.free-b.headersFloor)/HeaderCost, reserve.Headers-a.held.Headers)
		a.granted.Headers += more.Headers
		a.low.Headers = a.granted.Headers / 2
	}
	if a.granted.Bytes < a.low.Bytes && !a.unfunded {
		a.window.Bytes = min(2*a.window.Bytes, maxWindow.Bytes)
		more.Bytes = share(a.window.Bytes, a.granted.Bytes, b.free-b.bytesFloor, reserve.Bytes-a.held.Bytes)
		a.granted.Bytes += more.Bytes
		a.low.Bytes = a.granted.Bytes / 2
	}
	b.free -= weight(more)
	if more != (wire.Credit{}) {
		a.conn.SendCredit(wire.Grant, more)
	}
	if a.granted.Headers == 0 || a.unfunded {
		a.AwaitRoom(true)
	}
	if b.rich.Drop(&a.inRich); tight {
		b.recall()
	}
	if a.granted.Headers > reserve.Headers || a.granted.Bytes > reserve.Bytes {
		b.rich.Push(&a.inRich, a)
	}
}

// ReserveSpent returns what the budget has been credited with for a's reserve, which it was never charged for.
func (a *Account) ReserveSpent() int {
	if !a.metered {
		return 0
	}
	return max(weight(reserve)-weight(a.granted), 0)
}
