package bench

import (
	"encoding/binary"
	"fmt"

	"github.com/weft-fabric/weft"
)

const wordSize = 8

// writes posts a window at a time. It needs no answer: a write completes only
// once its bytes are in place.
var writes = pattern{
	window: window,
	equipClient: func(l *link, size int) {
		l.tx.Buf = l.source(l.buffer(size))
		l.shuffle.local = l.place(&l.tx)
	},
	equipServer: func(l *link, size int) {
		l.inbox = l.expose(size, weft.RemoteWrite)
		l.verify = func(int) error { return checkPayload(l.inbox, 0) }
	},
	drive: func(l *link, count int, _ *laps) {
		switch op := (weft.Op{Buf: l.tx.Buf, Device: l.tx.Device, Peer: l.tx.Peer}); {
		case l.Blocks > 0:
			l.transfer(count, weft.Write)
		case l.Blocking:
			for ; count > 0 && l.err == nil; count-- {
				l.err = l.ep.Write(l.ctx, op.Peer, l.remote, 0, op.Buf)
			}
		default:
			l.inWindows(count, func() error { return l.ep.PostWrite(&op, l.remote) })
		}
	},
	follow: host,
}

var reads = pattern{
	window: window,
	equipClient: func(l *link, size int) {
		l.expectPayloads(l.newPool(size, 0, 1), 1)
		l.tx.Buf = l.inbox
		l.shuffle.local = l.place(&l.tx)
	},
	equipServer: func(l *link, size int) { l.source(l.expose(size, weft.RemoteRead)) },
	drive: func(l *link, count int, _ *laps) {
		switch op := (weft.Op{Buf: l.tx.Buf, Device: l.tx.Device, Peer: l.tx.Peer}); {
		case l.Blocks > 0:
			l.transfer(count, weft.Read)
		case l.Blocking:
			for i := 0; i < count && l.err == nil; i++ {
				l.err = l.ep.Read(l.ctx, op.Peer, l.remote, 0, op.Buf)
			}
		default:
			l.inWindows(count, func() error { return l.ep.PostRead(&op, l.remote) })
		}
		if l.Blocking {
			l.received = int64(count) * int64(len(l.inbox)) // no completion has told
		}
	},
	follow: host,
}

// fetchAdds counts up the server's word, one operation at a time.
var fetchAdds = pattern{
	legs:    1,
	window:  1,
	oneSize: true,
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

func (l *link) inWindows(count int, post func() error) {
	for left := count; left > 0 && l.err == nil; left -= window {
		for n := min(window, left); n > 0 && l.err == nil; n-- {
			l.posted(post())
		}
		l.reap(0)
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
	if l.remote != (weft.RemoteRegion{}) && l.err == nil {
		l.posted(l.ep.PostSend(&weft.Op{Peer: l.tx.Peer, Tag: tagEnd, Flags: weft.Tagged}))
		l.reap(0)
	}
}
