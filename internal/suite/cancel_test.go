package suite

import (
	"context"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

func TestCanceledReceiveConsumesNothing(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		buf := make([]byte, size)
		for _, op := range []weft.Op{
			{},
			{Flags: weft.Tagged},
			{Flags: weft.Tagged, Ignore: 0xff},
			{Flags: weft.Tagged, Peer: b.peer},
			{Flags: weft.Tagged | weft.MultiRecv},
		} {
			op.Buf, op.Context = buf, 1
			b.recv(t, op)
			check(t, b.Cancel(1))
			wantFailure(t, b.next(t, 1).Err, weft.ErrCanceled, false)
			wantError(t, b.Cancel(1), weft.ErrNoEntry)
		}
		wantFailure(t, errorOf(b.Recv(cancelOnWait(t), b.peer, 0, buf)), weft.ErrCanceled, false)
		wantFailure(t, errorOf(b.Probe(cancelOnWait(t), b.peer, 0, 0)), weft.ErrCanceled, false)

		data := payload(1, size)
		a.send(t, weft.Op{Buf: data, Flags: weft.Tagged})
		b.expect(t, 0, data)
		wantBytes(t, buf, make([]byte, size))
	})
}

func TestContextsEndBlockingCalls(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		ctx, cancel := context.WithTimeout(bounded(t), time.Millisecond)
		defer cancel()
		for _, err := range []error{
			errorOf(a.Recv(ctx, weft.AnyPeer, 0, nil)),
			errorOf(a.cq.Wait(ctx, make([]weft.Completion, 1))),
			errorOf(closing(t, weft.NewEventQueue()).Wait(ctx)),
			a.Send(ctx, a.peer, 0, nil),
		} {
			wantFailure(t, err, weft.ErrTimedOut, false)
			wantError(t, err, context.DeadlineExceeded)
		}
		flush(t, a, b)
		b.wantNoMessage(t, 0)
	})
}

func TestCancelEndsOneOperationOfItsContext(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		b.recv(t, weft.Op{})
		b.recv(t, weft.Op{})
		wantError(t, k.sibling(t, b, b.cq, b.cq, nil).Cancel(0), weft.ErrNoEntry)
		check(t, b.Cancel(0))
		wantError(t, b.next(t, 0).Err, weft.ErrCanceled)
		a.send(t, weft.Op{})
		b.succeed(t, 1)

		must(b.Recv(onWait(t, func() {
			wantError(t, b.Cancel(0), weft.ErrNoEntry) // a blocking call has no context
			a.send(t, weft.Op{Flags: weft.Tagged})
		}), weft.AnyPeer, 0, nil))(t)
	})
}

func TestCanceledOfferIsWithdrawn(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		data := payload(1, large)
		a.send(t, weft.Op{Buf: data, Tag: 1, Context: 1, Flags: weft.Tagged})
		a.send(t, weft.Op{Buf: data, Tag: 2, Context: 2, Flags: weft.Tagged})
		a.send(t, weft.Op{Buf: data, Tag: 3, Context: 3, Flags: weft.Tagged})
		claimed := must(b.Probe(bounded(t), weft.AnyPeer, 2, 0))(t)
		for context := range uint64(2) {
			check(t, a.Cancel(context+1))
			wantFailure(t, a.next(t, context+1).Err, weft.ErrCanceled, true)
		}
		wantFailure(t, a.Send(cancelOnWait(t), a.peer, 1, data), weft.ErrCanceled, true)
		flush(t, a, b)

		b.wantNoMessage(t, 1)
		got, err := claimed.Recv(bounded(t), make([]byte, large))
		wantFailure(t, err, weft.ErrConnAborted, true)
		wantEqual(t, "the tag consumed", got.Tag, 2)
		b.expect(t, 3, data)
		check(t, a.next(t, 3).Err)
	})
}

func TestSendCanceledBeforeItLeavesHasNoEffect(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		a, asked := k.request(t, nil)
		b := k.bind(t, setup{})
		cancelWhileConnecting(t, a, b, func() { check(t, b.Accept(asked.Request, nil)) })
	})
	eachRDM(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		cancelWhileConnecting(t, a, b, k.freeze(t, b))
	})
}

func cancelWhileConnecting(t *testing.T, a, b *node, connect func()) {
	a.send(t, weft.Op{Tag: 1, Context: 1, Flags: weft.Tagged})
	a.send(t, weft.Op{Tag: 2, Context: 2, Flags: weft.Tagged | weft.Inject})
	check(t, a.Cancel(1))
	wantFailure(t, a.next(t, 1).Err, weft.ErrCanceled, false)
	wantError(t, a.Cancel(2), weft.ErrNoEntry)
	wantFailure(t, a.Send(cancelOnWait(t), a.peer, 1, nil), weft.ErrCanceled, false)
	connect()
	b.expect(t, 2, nil)
	flush(t, a, b)
	b.wantNoMessage(t, 1)
}

func TestSendCanceledWhileAwaitingItsAckMayArrive(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		thaw := k.freeze(t, b)
		buf := payload(1, small)
		a.send(t, weft.Op{Buf: buf, Context: 1, Flags: weft.Tagged | weft.TransmitComplete})
		a.wantQuiet(t)
		check(t, a.Cancel(1))
		wantFailure(t, a.next(t, 1).Err, weft.ErrCanceled, true)
		clear(buf)
		thaw()
		b.expect(t, 0, payload(1, small))
		flush(t, b, a) // behind the late acknowledgement
		a.wantQuiet(t)
	})
}

func TestMatchedReceiveIsPastCanceling(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		data := payload(1, large)
		a.send(t, weft.Op{Bufs: halves(data)})
		flush(t, a, b)
		thaw := k.freeze(t, a)
		b.recv(t, weft.Op{Buf: make([]byte, large), Context: 1})
		wantError(t, b.Cancel(1), weft.ErrNoEntry)
		thaw()
		wantBytes(t, b.next(t, 1).Buf, data)
	})
}
