package bench

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/buffers"
)

const wordSize = 8

// writes posts a window at a time. It needs no answer: a write completes only
// once its bytes are in place.
var writes = pattern{
	way:    weft.Write,
	window: window,
	equipClient: func(l *link, size int) {
		l.tx.Buf = l.source(l.buffer(size))
		l.shuffle.local = l.place(&l.tx)
	},
	equipServer: func(l *link, size int) {
		l.inbox = l.expose(size, weft.RemoteWrite)
		l.verify = func(int) error { return checkPayload(l.inbox, 0) }
	},
	drive:  access,
	follow: host,
}

var reads = pattern{
	way:    weft.Read,
	window: window,
	equipClient: func(l *link, size int) {
		l.expectPayloads(l.newPool(size, 0, 1), 1)
		l.tx.Buf = l.inbox
		l.shuffle.local = l.place(&l.tx)
	},
	equipServer: func(l *link, size int) { l.source(l.expose(size, weft.RemoteRead)) },
	drive:       access,
	follow:      host,
}

// fetchAdds counts up the server's word, one operation at a time.
var fetchAdds = pattern{
	legs:   1,
	window: 1,
	way:    weft.Atomic,
	equipClient: func(l *link, _ int) {
		l.tx.Buf = weft.Bytes([]uint64{1})
		l.expectWord(l.buffer(wordSize), -1)
	},
	equipServer: func(l *link, _ int) { l.expectWord(l.expose(wordSize, weft.RemoteRead|weft.RemoteWrite), 0) },
	drive: func(l *link, count int, laps *laps) {
		op := weft.Op{Peer: l.tx.Peer}
		add := weft.Update{Op: weft.AtomicSum, Type: weft.Uint64, Operand: l.tx.Buf, Old: l.inbox}
		for i := 0; i < count && l.err == nil; i++ {
			if l.Blocking {
				l.err = l.ep.Atomic(l.ctx, op.Peer, l.remote, 0, add)
				continue
			}
			l.posted(l.ep.PostAtomic(&op, add, l.remote))
			laps.mark(i)
			l.reap(0)
		}
	},
	follow: host,
}

// source makes b a payload that a pass is to leave as it is, and returns it.
func (l *link) source(b []byte) []byte {
	fillPayload(b)
	l.verify = func(int) error { return checkPayload(b, 0) }
	return b
}

// expectWord gives l an inbox that is to hold a pass's count plus delta.
func (l *link) expectWord(inbox []byte, delta int) {
	l.inbox = inbox
	l.verify = func(count int) error {
		if got := binary.NativeEndian.Uint64(l.inbox); got != uint64(count+delta) {
			return fmt.Errorf("the word is %d instead of %d", got, count+delta)
		}
		return nil
	}
}

// access makes count writes or reads.
func access(l *link, count int, _ *laps) {
	op, write := weft.Op{Buf: l.tx.Buf, Device: l.tx.Device, Peer: l.tx.Peer}, l.pattern.way == weft.Write
	switch {
	case l.Blocks > 0:
		l.transfer(count)
	case l.Blocking:
		for i := 0; i < count && l.err == nil; i++ {
			if write {
				l.err = l.ep.Write(l.ctx, op.Peer, l.remote, 0, op.Buf)
			} else {
				l.err = l.ep.Read(l.ctx, op.Peer, l.remote, 0, op.Buf)
			}
		}
	default:
		for left := count; left > 0 && l.err == nil; left -= window {
			for n := min(window, left); n > 0 && l.err == nil; n-- {
				if write {
					l.posted(l.ep.PostWrite(&op, l.remote))
				} else {
					l.posted(l.ep.PostRead(&op, l.remote))
				}
			}
			l.reap(0)
		}
	}
	if l.Blocking {
		l.received = int64(count) * int64(len(l.inbox)) // no completion has told
	}
}

// host polls until the client's end, as the receiver of messages would. It never
// waits instead: accesses make no completions, so all its polls look in vain.
func host(l *link, _ int) {
	l.posted(l.ep.PostRecv(&weft.Op{Peer: l.rx.Peer, Tag: tagEnd, Flags: weft.Tagged}))
	l.start()
	for l.pending > 0 && l.err == nil {
		if l.take(l.spin()); l.err == nil {
			l.err = l.ctx.Err()
		}
	}
}

// end tells a server that hosts accesses that the pass is over.
func (l *link) end() {
	if l.pattern.way != 0 && l.err == nil {
		l.posted(l.ep.PostSend(&weft.Op{Peer: l.tx.Peer, Tag: tagEnd, Flags: weft.Tagged}))
		l.reap(0)
	}
}

// A shuffle is the client's buffer and the server's region, as blocks in a random order.
type shuffle struct {
	weft.Transfer
	local   buffers.Buffer
	posting time.Duration // what the posts of this pass have taken
}

// prepareBlocks is for a client that has learned the server's region.
func (l *link) prepareBlocks() {
	if l.Blocks == 0 || l.err != nil {
		return
	}
	buf := l.shuffle.local.Host
	count := (len(buf) + l.Blocks - 1) / l.Blocks
	if count > MaxBlocks {
		l.err = fmt.Errorf("that makes %d blocks, and the limit is %d", count, MaxBlocks)
		return
	}
	blocks := make([]weft.Block, count)
	for i, place := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		at := place * l.Blocks
		blocks[i] = weft.Block{Buf: buf[at:min(at+l.Blocks, len(buf))], Region: l.remote, Offset: at}
	}
	l.shuffle.Peer, l.shuffle.Blocks = l.tx.Peer, l.shuffle.local.BlockList(blocks)
}

// transfer moves the blocks count times, one after the other.
func (l *link) transfer(count int) {
	s := &l.shuffle
	for s.Flags, s.posting = l.pattern.way, 0; count > 0 && l.err == nil; count-- {
		if l.Blocking {
			l.err = l.ep.Transfer(l.ctx, &s.Transfer)
			continue
		}
		start := now()
		l.posted(l.ep.PostTransfer(&s.Transfer))
		s.posting += now() - start
		l.reap(0)
	}
}
