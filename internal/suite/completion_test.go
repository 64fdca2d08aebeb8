package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestSelectiveCompletionReportsFlaggedAndFailed(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, size := range []int{small, large} {
			a, b := k.pair(t, setup{selective: true}, setup{selective: true})
			data, quiet := payload(1, size), make([]byte, size)
			b.recv(t, weft.Op{Buf: quiet, Context: 1})
			a.send(t, weft.Op{Buf: data, Context: 1})
			eventually(t, "both have ended", func() bool { return a.idle() && b.idle() })
			wantBytes(t, quiet, data)

			b.recv(t, weft.Op{Buf: make([]byte, size), Context: 2, Flags: weft.Report})
			a.send(t, weft.Op{Buf: data, Context: 2, Flags: weft.Report})
			check(t, errors.Join(a.next(t, 2).Err, b.next(t, 2).Err))

			b.recv(t, weft.Op{Buf: make([]byte, 1), Context: 3})
			a.send(t, weft.Op{Buf: data, Context: 3})
			wantError(t, b.next(t, 3).Err, weft.ErrTruncated)
			a.send(t, weft.Op{Buf: make([]byte, large), Context: 4})
			check(t, a.Cancel(4))
			wantError(t, a.next(t, 4).Err, weft.ErrCanceled)
		}
	})
}

// idle reports whether all that was posted on n has ended.
func (n *node) idle() bool {
	sends, recvs := n.Room()
	return sends == n.Info().Tx.Size && recvs == n.Info().Rx.Size
}

func TestSilentOperationReportsOnlyFailure(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		data, buf := payload(1, size), make([]byte, size)
		b.recv(t, weft.Op{Buf: buf, Flags: weft.Silent})
		a.send(t, weft.Op{Buf: data, Flags: weft.Silent | weft.Report})
		eventually(t, "both have ended", func() bool { return a.idle() && b.idle() })
		wantBytes(t, buf, data)
		a.wantQuiet(t)

		b.recv(t, weft.Op{Context: 1, Flags: weft.Silent})
		check(t, b.Cancel(1))
		wantError(t, b.next(t, 1).Err, weft.ErrCanceled)
	})
}

func TestDefaultFlagsApplyToOperationsThatGiveNone(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s := setup{selective: true}
		s.info.Tx.OpFlags, s.info.Rx.OpFlags = weft.Report, weft.Report
		a, b := k.pair(t, s, s)
		b.recv(t, weft.Op{Context: 1})
		a.send(t, weft.Op{Context: 1, Flags: weft.InjectComplete})
		b.recv(t, weft.Op{Context: 2, Flags: weft.Tagged})
		a.send(t, weft.Op{Context: 2, Flags: weft.Tagged | weft.RemoteData})
		check(t, errors.Join(b.next(t, 1).Err, b.next(t, 2).Err, a.next(t, 2).Err))
		a.wantQuiet(t)
	})
}

func TestDefaultFlagsYieldWhereTheyCannotApply(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var s setup
		s.info.Tx.OpFlags, s.info.Rx.OpFlags = weft.Inject, weft.MultiRecv
		a, b := k.pair(t, s, s)
		data := payload(1, large)
		a.send(t, weft.Op{Buf: data, Flags: weft.Tagged}) // too long to inject
		b.expect(t, 0, data)                              // blocks, so takes one message
		a.succeed(t, 1)

		b.recv(t, weft.Op{Buf: make([]byte, 2*small)})
		for range 2 {
			buf := payload(2, small)
			a.send(t, weft.Op{Buf: buf})
			clear(buf)
			wantBytes(t, b.succeed(t, 1)[0].Buf, payload(2, small))
		}
	})
}

func TestFullQueueIsAgain(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const depth = 4
		var s setup
		s.info.Tx.Size, s.info.Rx.Size = depth, depth
		a, b := k.pair(t, s, setup{})
		data := payload(1, large)
		for i := range depth {
			sends, recvs := a.Room()
			wantEqual(t, "room", [2]int{sends, recvs}, [2]int{depth - i, depth - i})
			a.send(t, weft.Op{Buf: data, Flags: weft.Tagged})
			a.recv(t, weft.Op{})
		}
		wantEqual[error](t, "send", a.PostSend(&weft.Op{Peer: a.peer}), weft.ErrAgain)
		wantEqual[error](t, "receive", a.PostRecv(&weft.Op{}), weft.ErrAgain)
		flush(t, a, b) // blocking calls need no room
		flush(t, b, a)

		for range depth {
			b.expect(t, 0, data)
			b.send(t, weft.Op{})
		}
		a.succeed(t, 2*depth)
		wantEqual(t, "all room is back", a.idle(), true)
	})
}

func TestCompletionQueueLosesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		count := 5 * a.Info().Tx.Size
		for i := range uint64(count) {
			b.recv(t, weft.Op{Context: i})
			a.send(t, weft.Op{Context: i})
			if i%500 == 0 {
				flush(t, a, b)
			}
		}
		for _, n := range []*node{a, b} {
			for i, c := range n.succeed(t, count) {
				wantEqual(t, "context", c.Context, uint64(i))
			}
			n.wantQuiet(t)
		}
	})
}

func TestCompletionLevels(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, level := range []weft.Flags{weft.InjectComplete, weft.TransmitComplete, weft.DeliveryComplete} {
			t.Run(level.String(), func(t *testing.T) {
				a, b := k.connected(t)
				data := payload(1, small)
				thaw := k.freeze(t, b)
				a.send(t, weft.Op{Buf: data, Context: 1, Flags: weft.Tagged | level})
				a.send(t, weft.Op{Context: 2})
				switch {
				case k.needsReceipts():
					a.wantQuiet(t)
					thaw()
					a.succeed(t, 2)
				case level == weft.InjectComplete:
					a.succeed(t, 2)
					thaw()
				default:
					check(t, a.next(t, 2).Err)
					a.wantQuiet(t)
					thaw()
					check(t, a.next(t, 1).Err) // with no receive posted
				}
				b.expect(t, 0, data)
			})
		}
	})
}

func TestDeliveryCompleteFindsTheReceiveDone(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		for _, size := range []int{0, small, 40 << 10, 200 << 10, large, 3 * large} {
			data, buf := payload(1, size), make([]byte, size)
			b.recv(t, weft.Op{Buf: buf})
			check(t, a.SendOp(bounded(t), &weft.Op{Peer: a.peer, Buf: data, Flags: weft.DeliveryComplete}))
			wantEqual(t, "the receive has ended", b.idle(), true)
			wantBytes(t, b.succeed(t, 1)[0].Buf, data)
		}
	})
}

func TestHeightsKeepTheirOwnCompletions(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const count = 300
		a, b := k.connected(t)
		ctx := bounded(t)
		echoed := inBackground(func() error { return echo(ctx, b, 1, count) })
		asked := inBackground(func() error { return ask(ctx, a, 1, count) })
		for i := range uint64(count) {
			b.recv(t, weft.Op{Context: i})
			a.send(t, weft.Op{Context: i})
			check(t, errors.Join(a.next(t, i).Err, b.next(t, i).Err))
		}
		check(t, errors.Join(echoed(), asked()))
		a.wantQuiet(t)
		b.wantQuiet(t)
	})
}

func TestFenceWaitsForAnUnconfirmedSendWithoutHoldingUpItsCaller(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		for range 20 {
			a.send(t, weft.Op{Buf: []byte("before"), Flags: weft.Tagged})
			a.send(t, weft.Op{Buf: []byte("behind"), Flags: weft.Tagged | weft.Fence})
			a.succeed(t, 2)
			b.expect(t, 0, []byte("before"))
			b.expect(t, 0, []byte("behind"))
		}
	})
}

// On tcp the end of the first is left to share a packet with the second, which waits for it.
func TestLongSendEndsThoughTheNextCannotFollow(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		long := payload(1, 60<<10)
		for range 20 {
			a.send(t, weft.Op{Buf: long, Flags: weft.Tagged | weft.More})
			a.send(t, weft.Op{Buf: []byte("behind"), Flags: weft.Tagged | weft.Fence})
			b.expect(t, 0, long)
			b.expect(t, 0, []byte("behind"))
			a.succeed(t, 2)
		}
	})
}
