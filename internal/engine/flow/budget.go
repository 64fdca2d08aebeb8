// Package flow bounds the memory of messages that no receive has matched. An endpoint has a
// [Budget], out of which it grants each peer credit by an [Account]. It does no I/O.
package flow

import (
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// HeaderCost covers the record of a waiting message, and its share of the tables that find it.
	HeaderCost = 448
	// departedCost covers what is kept of a connection and its peer while messages outlast them.
	departedCost = 3 << 10
)

func weight(c wire.Credit) int { return c.Headers*HeaderCost + c.Bytes }

// A Budget is an endpoint's memory for messages that have no receive. Credit
// that has been granted counts as if it were used.
//
// Payloads stop at one floor, so that headers can still arrive and match.
// Headers stop at a lower one, and what is under that pays for reserves, which
// are not counted again: thousands of idle peers must not starve the busy ones.
type Budget struct {
	size, free               int
	bytesFloor, headersFloor int
	orphaned                 int                // taken up by the messages of connections that have ended
	starved                  list.List[Account] // cannot send until room is made
	rich                     list.List[Account] // hold credit beyond their reserve
}

// Init gives b its size in bytes.
func (b *Budget) Init(size int) {
	b.size, b.free, b.bytesFloor, b.headersFloor = size, size, size/8*3, size/8
}

// Used returns the bytes that are held or granted, less each account's [Account.ReserveSpent].
func (b *Budget) Used() int { return b.size - b.free }

// exhausted reports whether a new peer must leave nothing behind. Connected peers alone
// never bring that about, or one could take another's reserve.
func (b *Budget) exhausted() bool { return b.orphaned >= b.size }

func (b *Budget) serveStarved() {
	for !b.starved.Empty() {
		b.starved.Pop().wantGrant()
	}
}

// refund returns n bytes to b. The starved are served only once that is worth
// a frame to each.
func (b *Budget) refund(n int) {
	b.free += n
	if !b.starved.Empty() && b.free-b.headersFloor >= b.headersFloor/8 {
		b.serveStarved()
	}
}

// recall asks back the credit of the peer that has gone longest without a grant.
func (b *Budget) recall() {
	if a := b.rich.Pop(); a != nil {
		a.window = reserve
		a.conn.SendCredit(wire.Recall, wire.Credit{})
	}
}
