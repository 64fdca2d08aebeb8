package suite

import (
	"cmp"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestMultiReceiveReleaseRules(t *testing.T) {
	tests := []struct {
		name          string
		room, minimum int
		sent          []int // lengths, of which the buffer takes all but the last
	}{
		{"filled", 300, 64, []int{100, 0, 200, 1}},
		{"below the minimum", 300, 64, []int{236, 1, 1}},
		{"no minimum", 300, 0, []int{299, 1, 0}},
		{"next does not fit", 300, 64, []int{100, 201}},
		{"large", 2*large + 100, 64, []int{large, 100, large, 1}},
		{"large does not fit", large + 100, 64, []int{large, large}},
	}
	source := payload(1, 2*large)
	eachKind(t, func(t *testing.T, k kind) {
		for _, test := range tests {
			for _, order := range []string{"expected", "unexpected"} {
				t.Run(test.name+"/"+order, func(t *testing.T) {
					a, b := k.connected(t)
					check(t, b.SetMinMultiRecv(test.minimum))
					wantEqual(t, "minimum", b.MinMultiRecv(), test.minimum)
					op := weft.Op{Buf: make([]byte, test.room), Context: 7, Flags: weft.MultiRecv}
					if order == "expected" {
						b.recv(t, op)
					}
					for i, size := range test.sent {
						a.send(t, weft.Op{Buf: source[i:][:size], Data: uint64(i), Flags: weft.RemoteData})
					}
					if flush(t, a, b); order == "unexpected" {
						b.recv(t, op)
					}

					var taken []weft.Completion
					for released := false; !released; {
						c := b.next(t, 7)
						check(t, c.Err)
						if released = c.Flags&weft.MultiRecv != 0; c.Flags != weft.MultiRecv {
							taken = append(taken, c)
						}
					}
					wantEqual(t, "messages taken", len(taken), len(test.sent)-1)
					slices.SortFunc(taken, func(a, b weft.Completion) int { return cmp.Compare(a.Data, b.Data) })
					var packed []byte
					for i, c := range taken {
						wantBytes(t, c.Buf, source[i:][:test.sent[i]])
						packed = append(packed, c.Buf...)
					}
					wantBytes(t, op.Buf[:len(packed)], packed)
					rest := must(b.RecvOp(bounded(t), &weft.Op{Buf: make([]byte, large)}))(t)
					wantEqual(t, "the message left over", rest.Data, uint64(len(taken)))
					wantEqual(t, "room is back", b.idle(), true)
					b.wantQuiet(t)
				})
			}
		}
	})
}

func TestMultiReceiveOverflowsIntoTheNextBuffer(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		for context := range uint64(2) {
			b.recv(t, weft.Op{Buf: make([]byte, 300), Context: context, Flags: weft.MultiRecv})
		}
		a.send(t, weft.Op{Buf: payload(1, 200)})
		wantBytes(t, b.next(t, 0).Buf, payload(1, 200))
		a.send(t, weft.Op{Buf: payload(2, 400)})
		wantEqual(t, "flags", b.next(t, 0).Flags, weft.MultiRecv)
		got := b.next(t, 1) // an empty buffer takes what it can
		wantFailure(t, got.Err, weft.ErrTruncated, true)
		wantBytes(t, got.Buf, payload(2, 300))
		wantEqual(t, "flags", got.Flags, weft.Recv|weft.Untagged|weft.MultiRecv)
	})
}

func TestSelectiveMultiReceiveStillReportsTheRelease(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{selective: true})
		b.recv(t, weft.Op{Buf: make([]byte, 2*small), Context: 1, Flags: weft.MultiRecv})
		a.send(t, weft.Op{Buf: payload(1, small)})
		a.send(t, weft.Op{Buf: payload(2, small)})
		wantEqual(t, "releases the buffer", b.next(t, 1).Flags&weft.MultiRecv, weft.MultiRecv)
	})
}

func TestCanceledMultiReceiveWaitsForItsParts(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		data := payload(1, large)
		a.send(t, weft.Op{Bufs: halves(data)})
		flush(t, a, b)
		thaw := k.freeze(t, a)
		b.recv(t, weft.Op{Buf: make([]byte, 2*large), Context: 1, Flags: weft.MultiRecv})
		check(t, b.Cancel(1))
		b.wantQuiet(t)
		thaw()

		part, last := b.next(t, 1), b.next(t, 1)
		wantBytes(t, part.Buf, data)
		wantEqual(t, "the part's flags", part.Flags, weft.Recv|weft.Untagged)
		wantFailure(t, last.Err, weft.ErrCanceled, false)
		wantEqual(t, "releases the buffer", last.Flags&weft.MultiRecv, weft.MultiRecv)
	})
}

func TestCloseEndsAMultiReceiveAndItsParts(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{config: weft.Config{Linger: -1}})
		a.send(t, weft.Op{Bufs: halves(payload(1, large))})
		flush(t, a, b)
		k.freeze(t, a)
		b.recv(t, weft.Op{Buf: make([]byte, 2*large), Context: 1, Flags: weft.MultiRecv})
		check(t, b.Close())
		part, last := b.next(t, 1), b.next(t, 1)
		wantFailure(t, part.Err, weft.ErrCanceled, true)
		wantFailure(t, last.Err, weft.ErrCanceled, false)
		wantEqual(t, "releases the buffer", last.Flags&weft.MultiRecv, weft.MultiRecv)
		b.wantQuiet(t)
	})
}
