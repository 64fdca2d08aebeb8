package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestTriggersStartByThresholdThenByAge(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		c := a.counter(t)
		for i, threshold := range []uint64{3, 1, 2, 1, 4} {
			buf := []byte{byte(i)}
			a.send(t, weft.Op{Buf: buf, Flags: weft.Tagged | weft.Inject, Trigger: c, Threshold: threshold})
			buf[0] = 99
		}
		flush(t, a, b)
		b.wantNoMessage(t, 0)
		c.Add(3)
		for _, i := range []byte{1, 3, 2, 0} {
			b.expect(t, 0, []byte{i})
		}
		a.send(t, weft.Op{Buf: []byte("reached"), Flags: weft.Tagged, Trigger: c, Threshold: 3})
		b.expect(t, 0, []byte("reached"))
		c.Set(4)
		b.expect(t, 0, []byte{4})
		a.succeed(t, 6)
	})
}

// A write arrives at one endpoint, another passes it on, and then tells of it.
func TestTriggersChainAcrossEndpointsWithNobodyPolling(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		counters := map[weft.Flags]*weft.Counter{}
		source, in := k.pair(t, setup{}, counting(t, counters, weft.RemoteWrite))
		sink, cq := k.open(t, setup{}), closing(t, must(in.domain.NewCompletionQueue())(t))
		written := in.counter(t)
		out := closing(t, must(in.domain.NewEndpoint(k.info(t, setup{}), nil))(t))
		check(t, errors.Join(out.BindCompletionQueue(cq, weft.Send|weft.Recv), out.BindAddressVector(in.AddressVector()),
			out.BindCounter(written, weft.Write), out.Enable()))
		data, relay, mem, to := payload(1, large), make([]byte, large), make([]byte, large+1), in.meet(t, sink)
		region := sink.expose(t, mem)
		check(t, out.PostWrite(&weft.Op{Peer: to, Buf: relay, Trigger: counters[weft.RemoteWrite], Threshold: 1}, region.Slice(0, large)))
		operand := []byte{7}
		check(t, out.PostAtomic(&weft.Op{Peer: to, Trigger: written, Threshold: 1}, weft.NewUpdate(weft.AtomicSum, operand, nil, nil), region.Slice(large, 1)))
		clear(operand)
		check(t, out.PostSend(&weft.Op{Peer: to, Flags: weft.Tagged, Trigger: written, Threshold: 2}))
		check(t, source.Write(bounded(t), source.peer, in.expose(t, relay), 0, data))
		sink.expect(t, 0, nil)
		wantBytes(t, mem, append(data, 7))
	})
}

func TestTriggeredReceiveMatchesNothingUntilItStarts(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		c := b.counter(t)
		b.recv(t, weft.Op{Buf: make([]byte, 4), Context: 1, Trigger: c, Threshold: 1})
		a.send(t, weft.Op{Buf: []byte("late")})
		flush(t, a, b)
		b.wantQuiet(t)
		c.Add(1)
		wantBytes(t, b.next(t, 1).Buf, []byte("late"))
	})
}

func TestWaitingTriggerHoldsRoomUntilCanceledOrClosed(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{info: weft.Info{Tx: weft.TxAttr{Size: 2}}}, setup{})
		c := a.counter(t)
		op := weft.Op{Peer: a.peer, Flags: weft.Tagged, Context: 1, Trigger: c, Threshold: 1}
		wantError(t, a.SendOp(bounded(t), &op), weft.ErrInvalid)
		wantError(t, b.PostSend(&op), weft.ErrInvalid)
		a.send(t, op)
		a.send(t, weft.Op{Context: 2, Trigger: c, Threshold: 2})
		wantError(t, a.PostSend(&op), weft.ErrAgain)
		check(t, a.Cancel(1))
		wantFailure(t, a.next(t, 1).Err, weft.ErrCanceled, false)
		c.Add(1)
		flush(t, a, b)
		b.wantNoMessage(t, 0)
		wantError(t, c.Close(), weft.ErrBusy)
		check(t, a.Close())
		wantFailure(t, a.next(t, 2).Err, weft.ErrCanceled, false)
		check(t, c.Close())
		a.wantQuiet(t)
	})
}

func TestTriggeredOperationThatCannotStartFails(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		a, _ := k.connected(t)
		c := a.counter(t)
		a.send(t, weft.Op{Context: 1, Trigger: c, Threshold: 1})
		check(t, a.AddressVector().Remove(a.peer))
		c.Add(1)
		wantEqual(t, "the send failed", a.next(t, 1).Err != nil, true)
		room, _ := a.Room()
		wantEqual(t, "room", room, a.Info().Tx.Size)
	})
}
