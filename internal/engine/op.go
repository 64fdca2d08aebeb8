package engine

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/index"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A stage says where an op is, and so what has to be undone to cancel it.
type stage uint8

const (
	loose    stage = iota // nowhere, as when new or done
	deferred              // until a counter reaches its threshold
	outgoing              // a datagram in its endpoint's outbox

	// Sends. All but writing and staged are named for the connection's list that they are in.
	queued    // a message of which nothing has been sent
	accessing // likewise an access
	answering // likewise the answer to one
	writing   // a frame is being written from its buffer
	staged    // the link has all of it, and it is in the ledger
	waiting   // for the receiver's Clear or Done
	bulk      // cleared, and waits for its next turn
	moving    // an access that the device has, or that the processor is making
	cutting   // a transfer that has blocks left
	cut       // one that waits for its parts
	over      // one that is ending, whose buf has only the length that has moved

	// Receives.
	posted  // in the matcher
	matched // its message is on the way
	spent   // a multi-receive buffer that waits for its parts
)

// An op is the state of an operation that has not ended yet. A send that leaves at once has none,
// and nor has a posted receive into one buffer unless its message needs more than a copy.
type op struct {
	opState
	inEndpoint list.Node[op]
	buf        buffer.Vector
	result     Entry         // of a blocking op
	remote     *remote       // made when first needed, and kept
	wait       progress.Wait // of a blocking op
}

// opState is the part of an op that each use starts afresh.
type opState struct {
	ep      *Endpoint
	id      uint64
	context uint64
	flags   Flags // with one of counterEvents, and with Report if success makes an entry
	stage   stage
	peer    *session.Peer // a datagram's
	tag     uint64
	node    list.Node[op]  // in one of conn's lists
	conn    *conn          // a send's
	copied  *buffer.Buffer // holds an injected payload
	message *inbound       // what a matched receive has consumed

	via      *Endpoint // where that arrived, which a shared context's op completes on
	deferred *Deferred
	counter  *complete.Counter // instead of the endpoint's

	// A blocking op belongs to its caller, who frees it.
	blocking bool
	serving  bool // it is a peer's access, and has no completion
	probe    bool // it claims its message instead of receiving it
	reusable bool // it is a receive that has ended with nothing but its result changed

	// Sends.
	offered, exported, lent bool
	wantClear, wantDone     bool
	wantAnswer              bool
	begun, barrier, inOrder bool // how it counts in its connection's sequence
	delegated               bool // it is a read that the processor could make
	lane                    lane
	looked                  int           // how many of an access's segments have had their place asked for
	pin                     transport.Pin // of a buffer that is exported to a device
	held                    transport.Pin // of a buffer on a device, for the link's own transfers
	order                   uint64        // of posting
	data                    uint64
	framed, limit           int    // bytes given to frames so far, and bytes to be sent
	reply                   uint64 // the receiver's name for the message
	end                     uint64 // where in the stream its latest frame ends

	// Multi-receive buffers, of which framed bytes are used, transfers of blocks, and the parts of either.
	blocks  *BlockTransfer
	whole   *op
	parts   int      // also what else an op waits for the last of
	failure *Failure // why it was withdrawn, or an access refused
}

func (e *Endpoint) newOp(flags Flags, context uint64) *op {
	o, id := e.w.ops.Get()
	o.ep, o.via, o.id, o.flags, o.context = e, e, id, flags, context
	o.buf.Stager = &e.w.stager
	e.ops.Push(&o.inEndpoint, o)
	return o
}

// accept makes an op for r that counts against the queue of side s.
func (e *Endpoint) accept(s *side, r *Request, flags Flags, blocking bool) *op {
	o := e.newOp(flags, r.Context)
	if o.tag = r.Tag; r.Counter != nil {
		o.countIn(r.Counter)
	}
	if o.blocking = blocking; !blocking {
		s.Take()
		e.w.ops.List(o.id, contextHash(e, o.context))
	}
	return o
}

func contextHash(e *Endpoint, context uint64) index.Hash { return index.Of(e.peers.ID(), context) }

func (o *op) side() *side { return o.ep.side(o.flags) }

func (e *Endpoint) side(flags Flags) *side {
	if flags&Recv != 0 {
		return &e.rx
	}
	return &e.tx
}

// entry returns a blank entry for o's outcome, or nil if nobody is to see it.
func (o *op) entry(always bool) *Entry {
	var entry *Entry
	switch {
	case o.blocking:
		entry, o.result = &o.result, Entry{}
	case o.flags&Report != 0 || always && !o.serving:
		sink := o.via.side(o.flags).Sink
		if sink == nil {
			return nil
		}
		entry = sink.Push()
	default:
		return nil
	}
	entry.Context, entry.Flags = o.context, o.flags&(request.Services|Send|Recv)
	return entry
}

// finish ends o, whose entry has been filled in.
func (o *op) finish() {
	if o.unpin(); o.held != nil {
		o.held.Unpin()
	}
	if o.stage = loose; o.begun {
		o.conn.ended(o)
	}
	if o.blocking {
		o.ep.w.End(&o.wait)
		return
	}
	if o.whole == nil && !o.serving {
		o.side().Give()
	}
	o.free()
}

// fail ends o, which is in no list, without a message to tell of.
func (o *op) fail(failure *Failure) {
	o.letGo()
	if o.isPart() {
		o.endPart(failure)
		return
	}
	if entry := o.entry(true); entry != nil {
		entry.Tag, entry.Err = o.tag, failure
		if entry.Flags |= o.flags & MultiRecv; o.stage == over {
			entry.Len = o.buf.Len
		}
	}
	o.count(0, true)
	o.finish()
}

// letGo returns once neither a device nor a link uses the buffer of o. It comes before o ends, which a counter shows without the lock.
func (o *op) letGo() {
	if _ = o.buf.Settle(); o.lent {
		o.conn.Link.Reclaim(o.end)
	}
}

// isPart reports whether o is one of a transfer of blocks.
func (o *op) isPart() bool { return o.whole != nil && o.whole.blocks != nil }

func (o *op) free() {
	o.ep.w.ops.Put(o.id)
	o.ep.ops.Remove(&o.inEndpoint)
	o.copied.Release()
	o.dropCounter()
	if o.buf.Reset(); o.flags&(RMA|Atomic) != 0 && o.remote != nil {
		o.remote.other.Reset()
		o.remote.places = [wire.MaxSegments]*rma.Place{}
	}
	if o.serving {
		o.ep.w.serving.Remove(&o.remote.inServing)
		o.remote.target = rma.Target{}
		o.conn.serving--
	}
	if o.blocking {
		o.result, o.wait.Done = Entry{}, false
	}
	o.opState = opState{}
}

// useCopy makes o's buffer one of its own.
func (o *op) useCopy(b *buffer.Buffer) {
	o.copied.Release()
	o.buf.Reset()
	o.copied, o.buf.First, o.buf.Len = b, b.B, len(b.B)
}

// keepCopy frees the buffer that o was given, unless its device fails.
func (o *op) keepCopy() {
	b := buffer.Get(o.buf.Len)
	if o.buf.CopyOut(b.B, 0); o.buf.Err() != nil {
		b.Release()
		return
	}
	o.useCopy(b)
}
