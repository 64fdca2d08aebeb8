//go:build !portable

package verbs

import (
	"errors"
	"syscall"

	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/rdma"
)

const (
	sendDepth = 64
	// reserved places are for a last signal, and for the mark that follows a break.
	reserved   = 2
	inlineWish = 192
	// A completion is asked for after this many requests, or this many that hold a buffer.
	signalEvery, signalBuffers = 24, 8
	// sureBuffers are had by a sender even when the pool has no extras: enough for a handshake.
	sureBuffers = 3
	// maxSpares is how many unused buffers for sending a busy receive context keeps.
	maxSpares = 64
)

// A sendQueue follows the requests that a connection has posted.
type sendQueue struct {
	requests list.FIFO[request] // posted or in the batch, and not known to have ended
	built    []*buffer          // messages of the stream that follow with the next Write
	done     uint64             // how many requests have ended
	inline   int
	held     int     // buffers
	spare    *buffer // its own, unless that is held

	quiet, quietBuffers int  // since the last signal
	stuck               bool // no completion can be waited for

	unacked   int  // bytes of the stream that the peer's device is not known to have
	tellBelow int  // the handler is told when there are fewer
	asked     bool // AtRisk has been called since the last Write
}

// A request is what must be kept until one has ended.
type request struct {
	buffer *buffer
	stream int // how much of that it carries
	piece
}

func (c *conn) room() int {
	n := sendDepth - reserved - c.requests.Len() - len(c.built)
	if c.realm.info.IWARP {
		n -= len(c.built)/signalBuffers + 1 // the probes that will carry their signals
	}
	return n
}

// claim returns a buffer for the next request. If there is none, or no room, it
// returns nil, and a completion follows the next post.
func (c *conn) claim() *buffer {
	b := c.tryClaim(true)
	if b == nil {
		c.signal()
	}
	return b
}

// tryClaim is claim that asks for no completion. Without sure it takes only an extra.
func (c *conn) tryClaim(sure bool) (b *buffer) {
	switch s := c.rxContext; {
	case c.room() <= 0:
	case sure && c.spare != nil:
		b, c.spare = c.spare, nil
	case len(s.spares) > 0:
		b = pop(&s.spares)
	case sure && c.held < sureBuffers:
		b, _ = s.realm.pool.take()
	default:
		b = s.realm.pool.extra()
	}
	if b != nil {
		c.held++
	}
	return b
}

func (c *conn) unclaim(b *buffer) {
	switch c.held--; {
	case b.slab.pool == &c.realm.sinks:
		c.unclaimSink(b)
	case c.spare == nil:
		c.spare = b
	case len(c.rxContext.spares) < maxSpares && c.phase == open:
		c.rxContext.spares = append(c.rxContext.spares, b)
		c.watchIdle()
	default:
		c.realm.pool.give(b)
	}
}

// add puts a request in the batch.
func (c *conn) add(s rdma.Send, r request) {
	s.ID = sendBit | (c.done + uint64(c.requests.Len()))
	if r.buffer != nil && len(s.Data) <= c.inline && (s.Op == rdma.OpSend || s.Op == rdma.OpWrite) {
		s.Flags |= rdma.Inline
	} else if r.buffer != nil {
		c.quietBuffers++
	}
	c.requests.Push(r)
	c.t.batch = append(c.t.batch, s)
	if c.quiet++; c.quiet >= signalEvery || c.quietBuffers >= signalBuffers || r.pin != nil {
		c.signal()
	}
}

// signal makes sure that the end of all requests so far will be reported, once the
// batch is posted. If none is left to carry the flag, or its end would prove nothing, a probe does.
func (c *conn) signal() {
	if c.quiet == 0 {
		return
	}
	if n := len(c.t.batch); n == 0 || c.realm.info.IWARP && c.t.batch[n-1].Op != rdma.OpRead {
		c.add(c.probe(), request{})
	}
	c.t.batch[len(c.t.batch)-1].Flags |= rdma.Signaled
	c.quiet, c.quietBuffers = 0, 0
}

// post hands the batch to the device in one call.
func (c *conn) post(signal bool) {
	if len(c.t.batch) == 0 {
		return
	}
	// Asking later takes an empty write. A peer that has not admitted us would refuse that,
	// and with XRC others would pay for one to a dead peer.
	if signal || !c.admitted || c.xrc != nil {
		c.signal()
	}
	batch := c.t.batch
	if c.xrc != nil {
		c.xrc.xrcQP.post(&c.xrc.member, c.xrc.peer.srq, batch)
	} else if err := c.qp.PostSend(batch); err != nil {
		if c.stuck = true; errors.Is(err, syscall.ENOTCONN) {
			c.failWith(rdma.Flushed) // as siw says it
		} else {
			c.fail(err)
		}
	}
	first := c.requests.Len() - len(batch)
	for i := range batch {
		if r := c.requests.At(first + i); batch[i].Flags&rdma.Inline != 0 {
			c.unclaim(r.buffer)
			r.buffer = nil
		}
	}
	clear(batch)
	c.t.batch = batch[:0]
	c.touch()
}

// sent notes that the first count requests have ended.
func (c *conn) sent(count uint64, status rdma.Status) {
	if status != rdma.Success {
		c.failWith(status)
	}
	c.retire(count, status == rdma.Success)
	c.mark()
}

func (c *conn) retire(count uint64, success bool) {
	for ; c.done < count && c.requests.Len() > 0; c.done++ {
		r := c.requests.Pop()
		if success {
			c.unacked -= r.stream
		}
		if r.transfer != nil {
			c.landed(&r, success)
		}
		if r.buffer != nil {
			c.unclaim(r.buffer)
		}
	}
}

// collect takes note of what the device has done, without calling the handler.
func (c *conn) collect() {
	if c.rxContext != nil {
		c.rxContext.fetch()
	}
	if c.xrc != nil && c.xrc.xrcQP != nil {
		c.xrc.xrcQP.poll()
		c.followXRCQP()
	}
}
