package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

func transferNotice(tag uint64, text []byte) *weft.Op {
	return &weft.Op{Buf: text, Tag: tag, Flags: weft.Tagged}
}

func TestTransferOfNoBlocks(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		counters := map[weft.Flags]*weft.Counter{}
		a, b := k.pair(t, counting(t, counters, weft.Write, weft.Send), setup{})
		tr := &weft.Transfer{Peer: a.peer, Flags: weft.Write, Context: 7}
		for _, tr.Notify = range []*weft.Op{nil, transferNotice(1, []byte("done"))} {
			check(t, a.PostTransfer(tr))
			wantAccess(t, a.next(t, 7), weft.RMA|weft.Write, 0)
			check(t, a.Transfer(bounded(t), tr))
		}
		b.expect(t, 1, []byte("done"))
		b.expect(t, 1, []byte("done"))
		wantCounts(t, "transfers", counters[weft.Write], 4, 0)
		wantCounts(t, "sends", counters[weft.Send], 0, 0)
		flush(t, a, b)
		b.wantNoMessage(t, 1)
		a.wantQuiet(t)
	})
}

func TestTransferNotifiesAfterAllItsData(t *testing.T) {
	spans := append(transferSpaced(1200, 500, 2), transferSpan{1 << 20, 0, 400 << 10, 600 << 10})
	notice, later := []byte("notice"), []byte("later")
	transferEach(t, func(t *testing.T, x transferCase) {
		for _, way := range []string{"alone", "fence", "order", "shutdown"} {
			t.Run(way, func(t *testing.T) {
				a, b := x.pair(t, map[string]setup{"order": ordered}[way], setup{})
				r := x.rig(t, a, b, spans)
				tr, posts, behind := r.transfer(spans), 1, way == "fence" || way == "order"
				total, verify := r.expect(t, spans)
				tr.Notify = transferNotice(1, notice)
				check(t, a.PostTransfer(tr))
				if behind {
					a.send(t, weft.Op{Buf: later, Tag: 1, Flags: weft.Tagged | map[string]weft.Flags{"fence": weft.Fence}[way]})
					posts++
				}
				if ctx := bounded(t); way == "shutdown" {
					shutDown := inBackground(func() error { return a.Shutdown(ctx) })
					defer func() { check(t, shutDown()) }()
				}
				b.expect(t, 1, notice)
				wantEqual(t, "moved", tr.Moved(), total)
				if verify(); behind {
					b.expect(t, 1, later)
				}
				a.succeed(t, posts)
				a.wantQuiet(t)
			})
		}
	})
}

// transferBehindFence posts a send that lasts until b receives it with the tag 1, and then tr with a fence.
func transferBehindFence(t *testing.T, a *node, tr *weft.Transfer) (sent []byte) {
	sent = faultPattern(1, large)
	a.send(t, weft.Op{Buf: sent, Tag: 1, Flags: weft.Tagged, Context: 1})
	tr.Flags, tr.Context = tr.Flags|weft.Fence, 2
	check(t, a.PostTransfer(tr))
	return sent
}

func TestTransferWithFenceWaitsForEarlierOperations(t *testing.T) {
	for name, spans := range map[string][]transferSpan{"blocks": transferSpaced(9, 8, 1), "empty": nil} {
		t.Run(name, func(t *testing.T) {
			eachRDM(t, func(t *testing.T, k kind) {
				a, b := k.connected(t)
				r := transferCase{k, weft.Write, true}.rig(t, a, b, spans)
				_, untouched := r.expect(t, nil)
				sent := transferBehindFence(t, a, r.transfer(spans))
				flush(t, b, a)
				a.wantQuiet(t)
				untouched()
				b.expect(t, 1, sent)
				check(t, a.next(t, 1).Err)
				check(t, a.next(t, 2).Err)
			})
		})
	}
}

func TestTransferCanceledAtFenceLetsLaterOperationsGo(t *testing.T) {
	untimed, spans := setup{config: weft.Config{PeerTimeout: -1}}, transferSpaced(9, 8, 1) // so that no ping stirs the connection
	eachOf(t, nearestPath(), func(t *testing.T, k kind) {
		a, b := k.pair(t, untimed, untimed)
		flush(t, a, b)
		sent := transferBehindFence(t, a, transferCase{k, weft.Write, false}.rig(t, a, b, spans).transfer(spans))
		a.send(t, weft.Op{Tag: 3, Flags: weft.Tagged, Context: 3})
		flush(t, b, a)
		check(t, a.Cancel(2))
		wantFailure(t, a.next(t, 2).Err, weft.ErrCanceled, false)
		b.expect(t, 3, nil)
		b.expect(t, 1, sent)
		a.succeed(t, 2)
	})
}

func TestTransferNotificationStaysBehindEarlierMessages(t *testing.T) {
	const count = 500 // more headers than the budget holds
	tight, spans := setup{info: weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: 64 << 10}}}, transferSpaced(1, 8, 1)
	eachRDM(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, tight)
		for range count {
			a.send(t, weft.Op{Flags: weft.Tagged | weft.Silent})
		}
		tr := transferCase{k, weft.Write, false}.rig(t, a, b, spans).transfer(spans)
		tr.Notify = transferNotice(0, []byte{1})
		check(t, a.PostTransfer(tr))
		transferAwaitMoved(t, tr, 0)
		for i := range count + 1 {
			if got := must(b.Recv(bounded(t), b.peer, 0, make([]byte, 1)))(t); len(got.Buf) != i/count {
				t.Fatalf("the notification came after %d of the %d messages sent before it", i, count)
			}
		}
		a.succeed(t, 1)
	})
}

func TestTransferPassesNotificationsThatWaitForReceives(t *testing.T) {
	const count = 40 // more than a connection has parts under way
	notice, spans := make([]byte, 300<<10), transferSpaced(1, 8, 1)
	eachOf(t, nearestPath(), func(t *testing.T, k kind) {
		a, b := k.connected(t)
		r := transferCase{k, weft.Write, false}.rig(t, a, b, spans)
		for i := range uint64(count) {
			tr := r.transfer(spans)
			tr.Notify = transferNotice(i, notice)
			check(t, a.PostTransfer(tr))
			transferAwaitMoved(t, tr, 0)
		}
		for i := range uint64(count) {
			b.expect(t, count-1-i, notice)
		}
		a.succeed(t, count)
	})
}

func TestTransferLetsSmallMessagesPass(t *testing.T) {
	transferEach(t, func(t *testing.T, x transferCase) {
		a, b := x.pair(t, setup{}, setup{})
		for _, size := range transferSizes {
			tr := x.endless(t, a, make([]byte, size), x.region(t, b, size, readWrite).Remote())
			check(t, a.PostTransfer(tr))
			transferAwaitMoved(t, tr, 0)
			flush(t, a, b)
			flush(t, b, a)
			transferAwaitMoved(t, tr, tr.Moved())
			wantError(t, a.PostTransfer(tr), weft.ErrBusy)
			wantError(t, a.Transfer(bounded(t), tr), weft.ErrBusy)
			a.wantQuiet(t)
			check(t, a.Cancel(0))
			wantFailure(t, a.next(t, 0).Err, weft.ErrCanceled, true)
			wantError(t, a.Cancel(0), weft.ErrNoEntry)
		}
		flush(t, a, b)
		b.wantNoMessage(t, faultLast)
	})
}

func TestTransferThatFailsTellsHowMuchMoved(t *testing.T) {
	spans := transferSpaced(9, 8, 1)
	eachRDM(t, func(t *testing.T, k kind) {
		counters := map[weft.Flags]*weft.Counter{}
		a, b := k.pair(t, counting(t, counters, weft.Write), setup{})
		tr := transferCase{k, weft.Write, false}.rig(t, a, b, spans).transfer(spans)
		tr.Notify = transferNotice(1, make([]byte, large)) // which nobody receives
		check(t, a.PostTransfer(tr))
		transferAwaitMoved(t, tr, 0)
		check(t, a.Cancel(0))
		c := a.next(t, 0)
		wantFailure(t, c.Err, weft.ErrCanceled, true)
		wantCounts(t, "transfers", counters[weft.Write], 0, 1)
		wantEqual(t, "moved", tr.Moved(), 72)
		wantEqual(t, "length", c.Len, 72)
	})
}

func TestTransferEndsWithEitherEndpointOrItsRegion(t *testing.T) {
	turn := 0
	transferEach(t, func(t *testing.T, x transferCase) {
		for _, closed := range []string{"initiator", "target", "region"} {
			turn++
			t.Run(closed, func(t *testing.T) {
				a, b := x.pair(t, setup{}, setup{})
				size := transferSizes[(turn+turn/12)%2]
				buf, region := make([]byte, size), x.region(t, b, size, readWrite)
				tr := x.endless(t, a, buf, region.Remote())
				check(t, a.PostTransfer(tr))
				transferAwaitMoved(t, tr, 0)
				switch closed {
				case "initiator":
					_ = a.Close() // the peer may have gone before it confirmed all
				case "target":
					_ = b.Close() // likewise
				default:
					check(t, region.Close())
				}
				handedBack := closed != "initiator" && !x.allocated
				if handedBack {
					transferFill(region.Bytes(), transferInk)
				}
				err := a.next(t, 0).Err
				wantEqual(t, "the transfer failed", err != nil, true)
				transferWantInk(t, "the buffer", buf, 0)
				transferFill(buf, transferInk)
				_, _ = a.Close(), b.Close() // one may be closed already
				if transferWantInk(t, "the buffer", buf, size); handedBack {
					transferWantInk(t, "the region", region.Bytes(), size)
				} else if closed == "initiator" {
					transferWantInk(t, "the region", region.Bytes(), 0)
				}
				a.wantQuiet(t)
			})
		}
	})
}
