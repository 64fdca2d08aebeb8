package suite

import (
	"context"
	"testing"

	"github.com/weft-fabric/weft"
)

// swap is SendRecv with the other node of a pair, by one tag.
func (n *node) swap(ctx context.Context, tag uint64, out, in []byte) (weft.Message, error) {
	return n.SendRecv(ctx,
		&weft.Op{Peer: n.peer, Tag: tag, Flags: weft.Tagged, Buf: out},
		&weft.Op{Peer: n.peer, Tag: tag, Flags: weft.Tagged, Buf: in})
}

// The first round also connects, from both ends.
func TestSendRecvOnBothSidesAtOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		for round, size := range []int{large, small, 0, large} {
			tag, ctx := uint64(round), bounded(t)
			out := [2][]byte{payload(2*tag, size), payload(2*tag+1, size)}
			var got [2]weft.Message
			inParallel(t, 2, func(i int) (err error) {
				got[i], err = [...]*node{a, b}[i].swap(ctx, tag, out[i], make([]byte, size))
				return err
			})
			for i, msg := range got {
				wantBytes(t, msg.Buf, out[1-i])
				wantEqual(t, "tag", msg.Tag, tag)
			}
		}
		for _, n := range []*node{a, b} {
			wantEqual(t, "completions", n.cq.Poll(make([]weft.Completion, 1)), 0)
		}
	})
}

func TestSendRecvWithARefusedSendConsumesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		data, in := payload(1, small), make([]byte, small)
		check(t, b.Send(bounded(t), b.peer, 1, data))
		flush(t, b, a)
		_, err := a.SendRecv(bounded(t),
			&weft.Op{Peer: a.peer, Flags: weft.Tagged, Bufs: make([][]byte, a.Info().Tx.IOVLimit+1)},
			&weft.Op{Tag: 1, Flags: weft.Tagged, Buf: in})
		wantFailure(t, err, weft.ErrInvalid, false)
		wantBytes(t, in, make([]byte, small))
		a.expect(t, 1, data)
	})
}

// On an RDM endpoint nothing else would end a receive from any peer.
func TestSendRecvEndsItsReceiveWhenTheSendFails(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		_, err := a.SendRecv(onWait(t, func() { _ = b.Close() }),
			&weft.Op{Peer: a.peer, Flags: weft.Tagged, Buf: payload(1, large)},
			&weft.Op{Tag: 1, Flags: weft.Tagged, Buf: make([]byte, small)})
		wantFailure(t, err, weft.ErrShutdown, true)
		if k.typ == weft.RDM {
			data := payload(2, small)
			check(t, a.Send(bounded(t), must(a.Peer(a.Addr().String()))(t), 1, data))
			a.expect(t, 1, data)
		}
	})
}

// A short send, being injected, is over by the time of the cancel, and a long one is withdrawn.
func TestCanceledSendRecvFreesBothBuffers(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		out, in := payload(1, size), make([]byte, size)
		send := &weft.Op{Peer: a.peer, Tag: 1, Flags: weft.Tagged, Buf: out}
		if size == small {
			send.Flags |= weft.Inject
		}
		_, err := a.SendRecv(cancelOnWait(t), send, &weft.Op{Peer: a.peer, Tag: 1, Flags: weft.Tagged, Buf: in})
		wantFailure(t, err, weft.ErrCanceled, size == large)
		clear(out)
		if flush(t, a, b); size == small {
			b.expect(t, 1, payload(1, size))
		}
		b.wantNoMessage(t, 1)

		data := payload(2, small)
		check(t, b.Send(bounded(t), b.peer, 1, data))
		a.expect(t, 1, data)
		wantBytes(t, in, make([]byte, size))
	})
}
