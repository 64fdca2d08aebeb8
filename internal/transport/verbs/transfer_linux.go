//go:build !portable

package verbs

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
)

const (
	// copyLimit is the longest transfer that is copied rather than pinned.
	copyLimit = 16 << 10
	// A longer one is pinned piece by piece, so that pinning overlaps with moving, the
	// stream passes between pieces, and the locked memory is bounded.
	pieceSize, maxPinned = 1 << 20, 2 << 20
	// maxPieces leaves the rest of the send queue to the stream.
	maxPieces = 32
)

// A mover follows a connection's transfers.
type mover struct {
	waiting   list.FIFO[*transport.Transfer]
	offset    int // how much of the first has been posted
	copyUntil int // up to where it could not be pinned
	finished  list.FIFO[*transport.Transfer]
	sink      *buffer // its own on iWARP, unless a read has that

	pieces, pinned int // under way, and their bytes that are pinned
	reading        int // those that are reads
	fetching       int // reads or atomics
	borrowing      int // those that use the pin of their transfer
}

// A piece is the part of a transfer that one request moves.
type piece struct {
	transfer *transport.Transfer // nil for a request of another kind
	local    memory.Run
	pin      *pin // or else it goes through the request's buffer
	borrowed bool // that is the pin of its transfer
	last     bool
}

var ops = [...]rdma.Op{
	transport.Read: rdma.OpRead, transport.Write: rdma.OpWrite,
	transport.FetchAdd: rdma.OpFetchAdd, transport.CompareSwap: rdma.OpCompareSwap,
}

func (c *conn) Export(b []byte) (transport.Place, transport.Pin, error) {
	p, err := c.Pin(memory.Run{Host: b}, transport.MayRead)
	if err != nil {
		return transport.Place{}, nil, err
	}
	return p.Place(), p, nil
}

// Revoke has nothing to do, since each export has a pin.
func (*conn) Revoke() {}

func (c *conn) Declines() bool { return c.realm != nil && c.realm.declines(c.realm.key) }

// declines is true on iWARP without trust, since the buffer of a read is open to writes there.
func (a *adapter) declines(key realmKey) bool { return a.info.IWARP && !key.trusts }

func (c *conn) Start(t *transport.Transfer) bool {
	atomic := t.Verb == transport.FetchAdd || t.Verb == transport.CompareSwap
	if !c.usable() || t.Verb != transport.Write && c.reads == 0 || t.Local.IsDevice() && t.Pin == nil || c.Declines() ||
		atomic && (c.realm.info.Atomics == rdma.NoAtomics || t.Local.Len() != 8 || t.Addr%8 != 0) {
		return false
	}
	if c.waiting.Push(t); c.t.armed {
		c.launch()
	} else {
		c.mark()
	}
	return true
}

// launch posts as many pieces as there is room for.
func (c *conn) launch() {
	for c.waiting.Len() > 0 && c.err == nil && c.pieces < maxPieces {
		t := *c.waiting.At(0)
		r, ok := c.cut(t)
		if !ok {
			c.signal()
			break
		}
		s := rdma.Send{Op: ops[t.Verb], RemoteAddr: t.Addr + uint64(c.offset), RemoteKey: uint32(t.Key), Operand: t.Operand}
		if r.local.Len() == 0 {
			s = c.probe()
		} else if r.pin != nil {
			s.Range, s.Key = r.pin.rangeOf(r.local), r.pin.local
		} else if s.Data, s.Key = r.buffer.data[:r.local.Len()], r.buffer.key; t.Verb == transport.Write {
			copy(s.Data, r.local.Host)
		}
		if t.Verb == transport.CompareSwap {
			s.Operand, s.Swap = t.Compare, t.Operand
		}
		// Without a fence, a change may overtake the reading of what it changes.
		if t.Verb == transport.Write && c.fetching > 0 || t.Verb != transport.Read && c.reading > 0 {
			s.Flags = rdma.Fence
		}
		if c.offset += r.local.Len(); c.offset == t.Local.Len() {
			r.last, c.offset, c.copyUntil = true, 0, 0
			c.waiting.Pop()
		}
		c.count(&r.piece, 1)
		c.add(s, r)
	}
	c.post(true)
}

// cut prepares the next piece of t, unless that must wait for a completion.
func (c *conn) cut(t *transport.Transfer) (r request, ok bool) {
	next := func(limit int) memory.Run { return t.Local.Slice(c.offset, min(t.Local.Len(), c.offset+limit)) }
	access := c.realm.localAccess(t.Verb)
	pool, _ := t.Pin.(*pin)
	r.transfer, r.borrowed = t, pool != nil && pool.access&access == access
	if r.borrowed || t.Local.IsDevice() || t.Local.Len() > copyLimit && c.offset >= c.copyUntil {
		r.local = next(pieceSize)
		if c.room() <= 0 || c.pinned+r.local.Len() > maxPinned {
			return r, false
		}
		if r.borrowed {
			r.pin = pool
			return r, true
		}
		var err error
		if r.pin, err = c.realm.pinRun(r.local, r.local.Addr(), access); err == nil || c.pinned > 0 {
			return r, err == nil
		}
		if t.Local.IsDevice() {
			c.fail(err)
			return r, false
		}
		c.copyUntil = c.offset + r.local.Len()
	}
	r.local, r.buffer = next(bufferSize), c.claimFor(t.Verb)
	return r, r.buffer != nil
}

func (c *conn) count(p *piece, n int) {
	if c.pieces += n; p.pin != nil {
		c.pinned += n * p.local.Len()
	}
	if p.borrowed {
		c.borrowing += n
	}
	if p.transfer.Verb != transport.Write {
		c.fetching += n
	}
	if p.transfer.Verb == transport.Read {
		c.reading += n
	}
}

// landed ends r's piece. If that did not succeed, the device must have been stopped.
func (c *conn) landed(r *request, success bool) {
	p := &r.piece
	c.count(p, -1)
	if p.pin != nil && !p.borrowed {
		p.pin.Unpin()
	} else if r.buffer != nil && success && p.transfer.Verb != transport.Write {
		copy(p.local.Host, r.buffer.data)
	}
	if success && p.last {
		c.finished.Push(p.transfer)
	}
	*p = piece{}
}

var errUnanswered = errno.TimedOut.With(rdma.RetryExceeded.String())

func (c *conn) Settle() {
	if len(c.built) > 1 && c.usable() {
		// They may have the buffers that a transfer waits for. The last may still be being built.
		c.addBuilt(len(c.built) - 1)
		c.post(true)
	}
	// Stopping a queue pair that XRC shares would stop others too, so it is the last resort.
	unsettled := func() bool {
		return c.err == nil && c.waiting.Len() > 0 || c.pieces > 0 && (c.err == nil || c.xrc != nil)
	}
	for p := newPatience(); unsettled(); {
		done := c.done
		c.launch()
		if c.collect(); c.done != done {
			p = newPatience()
		} else if !p.wait() {
			c.fail(errUnanswered)
			break
		} else if p.rounds >= eagerRounds {
			c.pollEvents()
		}
	}
	c.abandon()
}

// abandon drops the transfers that have not ended. If the device has any, that
// breaks the connection. Unpinning is what makes it let go of the user's memory. Where
// the pin is not ours to end, the device has to say that it has flushed the request. A shared queue pair is destroyed instead.
func (c *conn) abandon() {
	c.waiting, c.offset, c.copyUntil = list.FIFO[*transport.Transfer]{}, 0, 0
	if c.pieces == 0 {
		return
	}
	if c.fail(errno.ConnAborted); c.xrc != nil {
		c.xrc.xrcQP.fail(errUnanswered)
	} else if c.qp.Break() != nil {
		c.stuck = true
	}
	for p := newPatience(); c.borrowing > 0 && c.xrc == nil && p.wait(); {
		c.collect()
	}
	for i := range c.requests.Len() {
		if r := c.requests.At(i); r.transfer != nil {
			if r.borrowed && c.xrc == nil {
				r.pin.release() // the device is past caring for its other users
			}
			c.landed(r, false)
		}
	}
}
