package engine

import (
	"github.com/weft-fabric/weft/internal/wire"
)

// A caller that has just sent through shared memory tends to want the answer next,
// and to send again once it has that. So the worker watches that one slot for a
// moment, takes what comes without looking at the slot after it, and has the slot
// for the next send fetched while the caller is still on its way there. Each of
// the last two would otherwise cost a trip between the cores.

// answerPeeks take about a microsecond.
const answerPeeks = 48

// awaitSlot waits briefly for c's next slot, as long as that has been paying off.
func (w *worker) awaitSlot(c *conn) bool {
	if c.state != open || w.answers.skips() {
		return false
	}
	ready := c.inSlots.Await(answerPeeks)
	w.answers.judge(ready)
	return ready
}

// awaitAnswer keeps a poll going until c answers, which saves its caller a call.
func (w *worker) awaitAnswer(c *conn) {
	if !w.awaitSlot(c) {
		return
	}
	if piece := c.inSlots.Unreported(); piece != nil {
		c.inSlots.Taken++
		c.Receive(piece)
	} else {
		c.slotted.TakeOne()
	}
	if w.vainPolls = 0; c.state == open {
		c.outSlots.ClaimNext()
	}
}

// takeAnswer is a whole blocking receive, if the next thing to come from the peer
// that was last sent to is the message for it. It needs no op, and nothing posted.
func (e *Endpoint) takeAnswer(r *Request, result *Entry) bool {
	w, c := e.w, e.w.expecting
	if c == nil || c.ep != e || c.state != open || !w.dozing.Load() || !w.held.Empty() || !e.express.allowed || e.counted != 0 {
		return false
	}
	want := e.rx.plainRequest(r)
	if w.expecting = nil; want == 0 || r.Peer != 0 && (!e.cfg.Directed || e.recentConn(r.Peer) != c) {
		return false
	}
	if _, _, ready := c.inSlots.Peek(); !ready {
		// Progress would do as well, but nothing may happen to a receive that is not posted.
		if c.slotted.Flush(); !w.awaitSlot(c) {
			return false
		}
	}
	piece := c.inSlots.Unreported()
	how, start, end := wire.ParsePlain(piece)
	if end == 0 || end != len(piece) {
		return false
	}
	flags, tag := plainEnvelope(how, piece)
	size, matcher := end-start, &e.matchers[kindIndex(flags)]
	if want&flags&kindFlags == 0 || (r.Tag^tag)&^r.Ignore != 0 || size > len(r.Buf) || !c.isBetweenFrames() || !c.affordsAmply(size) ||
		!e.express.empty() || !matcher.NoMessages() || matcher.Awaits(tag) {
		return false
	}
	if how&wire.HasData != 0 {
		flags, result.Data = flags|RemoteData, wire.PlainData(piece)
	}
	result.Context, result.From, result.Flags, result.Len, result.Tag = r.Context, c.peer.handle(), flags, size, tag
	result.Buf = r.Buf[:size]
	copy(result.Buf, piece[start:])
	c.inSlots.Taken++
	c.heard = true
	c.read += uint64(end)
	c.traffic.ReceivedMessages++
	c.spend(size)
	c.outSlots.ClaimNext()
	return true
}
