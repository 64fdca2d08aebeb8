package suite

import (
	"math"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestIgnoreMask(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		for _, test := range []struct{ tag, ignore, miss, hit uint64 }{
			{5, 0, 4, 5},
			{5, 0, 5 | 1<<40, 5},
			{0x10, 0x0f, 0x20, 0x1f},
			{0x1f, 0x0f, 0x2f, 0x10},
			{1, math.MaxUint64 - 1, 2, math.MaxUint64},
		} {
			recv := weft.Op{Tag: test.tag, Ignore: test.ignore, Flags: weft.Tagged}
			b.recv(t, recv)
			for _, tag := range []uint64{test.miss, test.hit, test.hit} {
				check(t, a.Send(bounded(t), a.peer, tag, nil))
			}
			flush(t, a, b)
			b.recv(t, recv)
			for _, got := range b.succeed(t, 2) {
				wantEqual(t, "tag", got.Tag, test.hit)
			}
			b.expect(t, test.miss, nil)
		}
	})
}

func TestTaggedAndUntaggedNeverMatch(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		b.recv(t, weft.Op{Context: 1})
		a.send(t, weft.Op{Flags: weft.Tagged})
		flush(t, a, b)
		b.expect(t, 0, nil)
		check(t, b.Cancel(1))
		wantError(t, b.next(t, 1).Err, weft.ErrCanceled)

		a.send(t, weft.Op{})
		flush(t, a, b)
		b.wantNoMessage(t, 0)
	})
}

func TestMixedSizesMatchInOrder(t *testing.T) {
	sizes := []int{large, 0, 300 << 10, small, 60 << 10, 1, 2 * large, 9 << 10, 64, 200 << 10}
	source := payload(1, 3*large)
	eachKind(t, func(t *testing.T, k kind) {
		const count = 40
		for _, early := range []int{0, count / 2, count} { // how many receives come first
			a, b := k.pair(t, setup{}, setup{})
			post := func(from, to int) {
				for i := from; i < to; i++ {
					// Exact and masked receives take turns, and share one order.
					b.recv(t, weft.Op{Buf: make([]byte, sizes[i%len(sizes)]), Tag: 1, Ignore: uint64(i % 3), Context: uint64(i), Flags: weft.Tagged})
				}
			}
			post(0, early)
			for i := range count {
				a.send(t, weft.Op{Buf: source[i:][:sizes[i%len(sizes)]], Tag: 1, Flags: weft.Tagged})
			}
			flush(t, a, b)
			post(early, count)
			for i, got := range b.succeed(t, count) {
				wantBytes(t, got.Buf, source[i:][:sizes[i%len(sizes)]])
			}
			a.succeed(t, count)
		}
	})
}
