package suite

import (
	"bytes"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

// An owner that polls is left the reads of its ordinary memory, and may stop at any point of those.
func TestReadsAreTakenOverFromAnOwnerThatStopsWhilePolling(t *testing.T) {
	const size = 2 << 20
	lengths := []int{1, 4099, 60_000, size, 300_000, size, 8, size}
	eachOverSHM(t, func(t *testing.T, k kind) {
		c, n, _, r := mappedOwner(t, k, setup{}, size, func(parent *childPipe, n *node, _ *weft.Region) {
			check(t, n.PostRecv(&weft.Op{Peer: n.peer}))
			for ctx, done, got := bounded(t), make([]weft.Completion, 1), 0; ctx.Err() == nil && got == 0; {
				got = n.cq.Poll(done)
			}
			childTell(parent, n.Stats().SentBytes)
		})
		mappedNeedProcessReads(t, c, r)
		want, got, handedBack := mappedInkless(size), make([][]byte, len(lengths)), [][]byte(nil)
		post := func() {
			for i, length := range lengths {
				got[i] = make([]byte, length)
				check(t, n.PostRead(&weft.Op{Peer: n.peer, Buf: got[i], Context: uint64(i)}, r.Slice(size-length, length)))
			}
		}
		reap := func(count int) {
			for _, done := range n.reap(t, count) {
				check(t, done.Err)
				b := got[done.Context]
				wantBytes(t, b, want[size-len(b):])
				clear(b)
				handedBack = append(handedBack, b)
			}
		}
		for before := range lengths {
			post()
			reap(len(lengths))
			post()
			reap(before)
			c.stop()
			reap(len(lengths) - before)
			c.resume()
			check(t, n.Write(bounded(t), n.peer, r, 0, want[:8])) // behind its late answers
		}
		// More than the ring has room for.
		c.stop()
		many := make([]byte, 400)
		for i := range many {
			check(t, n.PostRead(&weft.Op{Peer: n.peer, Buf: many[i : i+1]}, r.Slice(i, 1)))
		}
		for _, done := range n.reap(t, len(many)) {
			check(t, done.Err)
		}
		wantBytes(t, many, want[:len(many)])
		c.resume()

		check(t, n.SendOp(bounded(t), &weft.Op{Peer: n.peer}))
		if sent, read := childHear[uint64](c.childPipe), len(bytes.Join(handedBack, nil)); sent < uint64(read) {
			t.Errorf("the owner counts %d bytes as sent, and %d have been read", sent, read)
		}
		for _, b := range handedBack {
			if bytes.Count(b, []byte{0}) != len(b) {
				t.Fatal("a late answer has landed in a buffer")
			}
		}
	})
}

func TestMappedTransferOutlastsThePeerTimeoutOfAStoppedOwner(t *testing.T) {
	const size = 16 << 10
	faultInTurn(t, faultKindsWith(t, kind.overMemory, weft.RDM), func(t *testing.T, k kind) {
		c, n, r, _ := mappedOwner(t, k, setup{config: weft.Config{PeerTimeout: faultTimeout}}, size, nil)
		c.stop()
		endless := must(weft.NewStridedList(weft.Stride{Buf: make([]byte, size), Region: r, Size: size, Count: 1 << 30}))(t)
		check(t, n.PostTransfer(&weft.Transfer{Blocks: endless, Peer: n.peer, Flags: weft.Read}))
		time.Sleep(faultTimeout * 5 / 4)
		check(t, n.Cancel(0))
		wantError(t, n.reap(t, 1)[0].Err, weft.ErrCanceled)
	})
}

func TestMappedAccessesPassMessagesThatFillTheRingOfAStoppedOwner(t *testing.T) {
	eachOverSHM(t, func(t *testing.T, k kind) {
		c, n, r, ordinary := mappedOwner(t, k, setup{}, 64, func(_ *childPipe, n *node, _ *weft.Region) {
			for range 64 { // which earns their sender more credit than the ring has room
				must(n.RecvOp(bounded(t), &weft.Op{Buf: make([]byte, 60_000)}))(t)
			}
		})
		message := &weft.Op{Peer: n.peer, Buf: make([]byte, 60_000)}
		for range 64 {
			check(t, n.SendOp(bounded(t), message))
		}
		mappedTouch(t, n, r)
		c.stop()
		stalls := n.Stats().LinkStalls
		for range 200 {
			check(t, n.PostSend(message))
		}
		wantEqual(t, "the ring is full", n.Stats().LinkStalls > stalls, true)

		data, got, old := payload(1, 16), make([]byte, 16), make([]complex128, 1)
		check(t, n.WriteOp(bounded(t), &weft.Op{Peer: n.peer, Bufs: [][]byte{data[:3], data[3:]}}, r.Slice(0, 16)))
		check(t, n.ReadBlocks(bounded(t), n.peer, []weft.Block{{Buf: got[8:], Region: r, Offset: 8}, {Buf: got[:8], Region: r}}))
		wantBytes(t, got, data)
		check(t, n.Atomic(bounded(t), n.peer, r, 32, weft.NewUpdate(weft.AtomicWrite, []complex128{1 + 2i}, nil, nil)))
		check(t, n.Atomic(bounded(t), n.peer, r, 32, weft.NewUpdate(weft.AtomicSum, []complex128{1}, nil, old)))
		wantEqual(t, "the old value", old[0], 1+2i)
		mappedNeedProcessReads(t, c, ordinary)
		check(t, n.Read(bounded(t), n.peer, ordinary, 0, got))
		wantBytes(t, got, mappedInkless(64)[:16])
		c.resume()
	})
}
