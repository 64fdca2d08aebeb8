package suite

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft"
)

// look posts a receive that ends at once, and returns its completion.
func (n *node) look(t testing.TB, context uint64, flags weft.Flags) weft.Completion {
	t.Helper()
	n.recv(t, weft.Op{Ignore: 0xff, Context: context, Flags: weft.Tagged | flags})
	return n.next(t, context)
}

// sendTwo leaves messages with the tags 1 and 2 waiting at b, and returns their bytes.
func sendTwo(t testing.TB, a, b *node, size int) (first, second []byte) {
	t.Helper()
	first, second = payload(1, size), payload(2, size)
	a.send(t, weft.Op{Buf: first, Tag: 1, Data: 9, Flags: weft.Tagged | weft.RemoteData})
	a.send(t, weft.Op{Buf: second, Tag: 2, Flags: weft.Tagged})
	flush(t, a, b)
	return first, second
}

func TestPeekLeavesTheMessage(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		for _, flags := range []weft.Flags{0, weft.Claim, weft.Discard} {
			wantEqual[error](t, "a peek at nothing", b.look(t, 1, weft.Peek|flags).Err, weft.ErrNoMessage)
		}
		first, _ := sendTwo(t, a, b, size)
		want := weft.Message{From: b.peer, Tag: 1, Data: 9, Len: size, Flags: weft.Recv | weft.Tagged | weft.RemoteData}
		blocking := must(b.RecvOp(bounded(t), &weft.Op{Tag: 1, Flags: weft.Tagged | weft.Peek}))(t)
		for _, got := range []weft.Message{b.look(t, 1, weft.Peek).Message, blocking} {
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
		b.expect(t, 1, first)
	})
}

func TestClaimSetsTheMessageAside(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		first, second := sendTwo(t, a, b, size)
		wantEqual(t, "first claim", b.look(t, 1, weft.Peek|weft.Claim).Tag, 1)
		wantError(t, b.PostRecv(&weft.Op{Tag: 2, Context: 1, Flags: weft.Tagged | weft.Peek | weft.Claim}), weft.ErrInvalid)
		wantEqual(t, "second claim", b.look(t, 2, weft.Peek|weft.Claim).Tag, 2)
		b.wantNoMessage(t, 1)
		for context, want := range map[uint64][]byte{1: first, 2: second} {
			claim := weft.Op{Buf: make([]byte, size), Context: context, Flags: weft.Tagged | weft.Claim}
			b.recv(t, claim)
			wantBytes(t, b.next(t, context).Buf, want)
			wantError(t, b.PostRecv(&claim), weft.ErrNoEntry)
		}
		a.succeed(t, 2)
	})
}

func TestDiscardDropsTheMessageAndEndsItsSend(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		for _, steps := range [][]weft.Flags{
			{weft.Peek | weft.Discard},
			{weft.Peek | weft.Claim, weft.Claim | weft.Discard},
		} {
			_, second := sendTwo(t, a, b, size)
			for _, flags := range steps {
				got := b.look(t, 1, flags)
				check(t, got.Err)
				wantEqual(t, "tag", got.Tag, 1)
			}
			b.wantNoMessage(t, 1)
			b.expect(t, 2, second)
			a.succeed(t, 2)
		}
	})
}

func TestPendingIsRedeemedOnce(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		data, ctx := payload(1, size), bounded(t)
		send := func() { a.send(t, weft.Op{Buf: data, Tag: 0x12, Flags: weft.Tagged}) }
		pending := must(b.Probe(onWait(t, send), weft.AnyPeer, 0x10, 0x0f))(t)
		wantEqual(t, "length", pending.Len, size)
		wantEqual(t, "tag", pending.Tag, 0x12)
		b.wantNoMessage(t, 0x12)

		ended, cancel := context.WithCancel(ctx)
		cancel()
		wantFailure(t, errorOf(pending.Recv(ended, nil)), weft.ErrCanceled, false)
		wantBytes(t, must(pending.Recv(ctx, make([]byte, size)))(t).Buf, data)

		send()
		next := must(b.Probe(ctx, b.peer, 0x12, 0))(t)
		wantError(t, errorOf(pending.Recv(ctx, nil)), weft.ErrNoEntry)
		wantError(t, pending.Discard(), weft.ErrNoEntry)
		wantError(t, weft.Pending{}.Discard(), weft.ErrNoEntry)
		check(t, next.Discard())
		a.succeed(t, 2)

		send()
		last := must(b.Probe(ctx, b.peer, 0x12, 0))(t)
		check(t, b.Close())
		wantError(t, last.Discard(), weft.ErrBadState)
	})
}

func TestProbeFromManyGoroutines(t *testing.T) {
	const workers, each = 8, 20
	sizes := []int{0, small, 20 << 10, 300 << 10}
	source := payload(1, large)
	message := func(tag uint64) []byte { return source[tag:][:sizes[tag%4]] }
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		for tag := range uint64(workers * each) {
			a.send(t, weft.Op{Buf: message(tag), Tag: tag, Flags: weft.Tagged})
		}
		var seen [workers * each]atomic.Bool
		ctx := bounded(t)
		inParallel(t, workers, func(int) error {
			for range each {
				p, err := b.Probe(ctx, weft.AnyPeer, 0, math.MaxUint64)
				switch {
				case err != nil:
				case seen[p.Tag].Swap(true):
					err = fmt.Errorf("message %d was probed twice", p.Tag)
				case p.Tag%5 == 0:
					err = p.Discard()
				default:
					var got weft.Message
					if got, err = p.Recv(ctx, make([]byte, p.Len)); err == nil && !bytes.Equal(got.Buf, message(p.Tag)) {
						err = fmt.Errorf("message %d is damaged", p.Tag)
					}
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		a.succeed(t, workers*each)
	})
}
