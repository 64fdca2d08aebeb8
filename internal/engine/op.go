package engine

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/list"
)

// A stage says where an op is, and so what has to be undone to cancel it.
type stage uint8

const (
	loose stage = iota // nowhere, as when new or done

	// Sends. All but writing are named for the connection's list that they are in.
	queued  // nothing has been sent
	writing // a frame is being written from its buffer
	staged  // the last of it has been copied, and waits to be written
	waiting // for the receiver's Clear or Done
	bulk    // cleared, and waits for its next turn

	// Receives.
	posted  // in the matcher
	matched // its message is on the way
	spent   // a multi-receive buffer that waits for its parts
)

// An op is an accepted operation that has not ended yet.
type op struct {
	opState
	buf    vector
	result Entry         // of a blocking op
	wake   chan struct{} // made when first needed, and kept
}

// opState is the part of an op that each use starts afresh.
type opState struct {
	ep      *Endpoint
	id      uint64
	context uint64
	flags   Flags // with Send or Recv, and with Report if success makes an entry
	stage   stage
	peer    *peer          // a receive's, if it is directed
	recv    match.Receive  // also holds a send's tag
	node    list.Node[op]  // in one of conn's lists
	conn    *conn          // a send's
	copied  *buffer.Buffer // holds an injected payload
	message *inbound       // what a matched receive has consumed

	// A blocking op belongs to its caller, who frees it.
	blocking, done, parked bool
	probe                  bool // it claims its message instead of receiving it

	// Sends.
	offered, lent       bool
	wantClear, wantDone bool
	data                uint64
	framed, limit       int    // bytes given to frames so far, and bytes to be sent
	reply               uint64 // the receiver's name for the message
	end                 uint64 // where in the stream a staged op ends

	// Multi-receive buffers, of which framed bytes are used, and their parts.
	whole   *op
	parts   int
	failure *Failure // why it was withdrawn
}

func (e *Endpoint) newOp(flags Flags, context uint64) *op {
	o, id := e.w.ops.get()
	o.ep, o.id, o.flags, o.context = e, id, flags, context
	return o
}

// accept makes an op for r that counts against the queue of side s.
func (e *Endpoint) accept(s *side, r *Request, flags Flags, blocking bool) *op {
	o := e.newOp(flags, r.Context)
	o.recv.Tag = r.Tag
	if o.blocking = blocking; !blocking {
		s.room--
	}
	return o
}

func (o *op) side() *side {
	if o.flags&Send != 0 {
		return &o.ep.tx
	}
	return &o.ep.rx
}

// entry returns a blank entry for o's outcome, or nil if nobody is to see it.
func (o *op) entry(failed bool) *Entry {
	var entry *Entry
	switch {
	case o.blocking:
		entry = &o.result
	case failed || o.flags&Report != 0:
		entry = o.side().sink.push()
	default:
		return nil
	}
	entry.Context, entry.Flags = o.context, o.flags&(kindFlags|Send|Recv)
	return entry
}

// finish ends o, whose entry has been filled in.
func (o *op) finish() {
	o.stage = loose
	if !o.blocking {
		if o.whole == nil {
			o.side().room++
		}
		o.free()
		return
	}
	if o.done = true; o.parked {
		o.parked = false
		o.ep.w.rouse()
		o.wake <- struct{}{}
	}
}

// fail ends o, which is in no list, without a message to tell of.
func (o *op) fail(failure *Failure) {
	entry := o.entry(true)
	entry.Tag, entry.Failure = o.recv.Tag, failure
	entry.Flags |= o.flags & MultiRecv
	o.finish()
}

// collect frees a blocking op and returns its outcome.
func (o *op) collect(result *Entry) {
	*result, o.result = o.result, Entry{}
	o.free()
}

func (o *op) free() {
	o.ep.w.ops.put(o.id)
	o.copied.Release()
	o.buf.reset()
	o.opState = opState{}
}
