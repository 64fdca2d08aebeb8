package flow

import "github.com/weft-fabric/weft/internal/wire"

// Held returns what the peer's waiting messages take up.
func (a *Account) Held() wire.Credit { return a.held }

// Hold counts memory for one of the peer's messages.
func (a *Account) Hold(n wire.Credit) {
	a.held.Headers += n.Headers
	a.held.Bytes += n.Bytes
	a.budget.free -= weight(n)
}

// Release undoes Hold.
func (a *Account) Release(n wire.Credit) {
	if a.held.Headers -= n.Headers; a.departed && n.Headers > 0 && a.held.Headers == 0 {
		n.Bytes += departedCost
	}
	a.held.Bytes -= n.Bytes
	b := a.budget
	if was := b.exhausted(); a.departed {
		if b.orphaned -= weight(n); was && !b.exhausted() {
			b.serveStarved()
		}
	}
	if b.refund(weight(n)); a.held.Headers < reserve.Headers && b.starved.Has(&a.inStarved) {
		b.starved.Remove(&a.inStarved)
		a.wantGrant()
	}
}

// HasRoom reports whether a payload of n bytes can be kept without credit.
func (a *Account) HasRoom(n int) bool {
	b := a.budget
	switch {
	case a.unfunded && b.exhausted():
		return false
	case a.held.Headers <= reserve.Headers && n <= reserve.Bytes-a.held.Bytes-a.granted.Bytes:
		return true
	case wire.Cost(n) == 0:
		return b.free >= b.headersFloor
	}
	return n <= b.free-b.bytesFloor
}

// AwaitRoom says whether the connection is to be scheduled once room has been made.
func (a *Account) AwaitRoom(waits bool) {
	if waits {
		a.budget.starved.Add(&a.inStarved, a)
	} else {
		a.budget.starved.Drop(&a.inStarved)
	}
}
