package receipt

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// pongBytes is the most that a Pong that waits may be the receipt for.
	pongBytes = 64 << 10
	// chattyPings is how many Pings may come between two messages of ours for a reply to seem likely.
	chattyPings = 2
	// replyPasses is how many passes a Pong waits for it.
	replyPasses = 4
)

// pings are what has been asked for and told.
type pings struct {
	// Places in the stream that we write.
	wanted     uint64 // the end of the last send that needs a receipt
	pingedAt   uint64 // what the last Ping asks a receipt for
	receiptFor uint64 // what the peer has read

	owesPong  bool
	reported  uint64 // in our last Pong
	heard     int    // Pings since our last message
	repliesAt uint64 // the count of our messages when that was last looked at
}

// Want has a receipt asked for the stream up to end.
func (x *Ledger) Want(end uint64) { x.wanted = end }

// Has reports whether that has come.
func (x *Ledger) Has(end uint64) bool { return x.receiptFor >= end }

// AppendDue adds the Ping or the Pong that is due to what is about to be written.
func (x *Ledger) AppendDue() {
	if x.wanted > x.pingedAt {
		x.pingedAt = x.wanted
		x.report(wire.Ping)
	} else if x.owesPong && (x.link.Queued() > 0 || !x.w.IsDelayed(x.task)) {
		x.report(wire.Pong)
	}
}

// NeedsReport reports whether a message with these flags is to share its write with a Ping or a Pong.
func (x *Ledger) NeedsReport(flags request.Flags) bool {
	return x.link.Traits.Volatile && (x.owesPong || x.asks(flags))
}

// AppendReport adds that behind it.
func (x *Ledger) AppendReport(flags request.Flags) {
	if x.asks(flags) {
		x.report(wire.Ping)
		x.pingedAt = x.link.End()
	} else {
		x.report(wire.Pong)
	}
}

// report adds a Ping or a Pong, either of which says how much has been read.
func (x *Ledger) report(kind wire.Kind) {
	x.owesPong, x.reported = false, x.link.Read
	x.w.Undelay(x.task)
	x.link.Report(kind)
}

// Emit sends one that has nothing to go with.
func (x *Ledger) Emit(kind wire.Kind) {
	x.report(kind)
	x.conn.Schedule()
}

// Pinged handles a Ping, given how many messages we have sent. In a conversation the Pong waits
// for the reply, if a caller is polling, so that a round trip takes two packets.
func (x *Ledger) Pinged(read, messages uint64) error {
	if err := x.Ponged(read); err != nil {
		return err
	}
	if x.owesPong = true; x.repliesAt != messages {
		x.repliesAt, x.heard = messages, 0
	}
	passes := uint64(replyPasses)
	if x.confirming.Len() > 0 {
		passes = 1 // the messages have crossed, and each side may be waiting for the other's receipt
	}
	if x.heard++; x.repliesAt == 0 || x.heard > chattyPings || x.link.Read-x.reported > pongBytes || !x.w.Delay(x.task, passes) {
		x.w.Undelay(x.task)
		x.conn.Schedule()
	}
	return nil
}

// Ponged handles the peer's word that it has read n bytes.
func (x *Ledger) Ponged(n uint64) error {
	if n > x.link.Written {
		return errno.Protocol.With("a receipt for more than was sent")
	}
	x.succeedWithin(&x.confirming, n)
	x.receiptFor = max(x.receiptFor, n)
	return nil
}
