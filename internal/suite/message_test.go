package suite

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
)

// boundaries returns sizes on both sides of each change of protocol or buffer.
func boundaries() []int {
	sizes := []int{0, 1}
	for _, edge := range []int{40, 48, 56, 64, 1 << 10, 4 << 10, 8 << 10, 32 << 10, 64 << 10, 256 << 10, 512 << 10, 1 << 20, 1<<20 + 256<<10, 4 << 20} {
		sizes = append(sizes, edge-1, edge, edge+1)
	}
	return sizes
}

// eachArrival runs test with receives posted before and after their messages arrive.
func eachArrival(t *testing.T, test func(t *testing.T, transfer func(send, recv weft.Op) weft.Completion)) {
	t.Helper()
	eachKind(t, func(t *testing.T, k kind) {
		for _, order := range []string{"expected", "unexpected"} {
			t.Run(order, func(t *testing.T) {
				a, b := k.pair(t, setup{}, setup{})
				test(t, func(send, recv weft.Op) weft.Completion {
					t.Helper()
					send.Context, recv.Context = 1, 2
					if order == "expected" {
						b.recv(t, recv)
						a.send(t, send)
					} else {
						a.send(t, send)
						flush(t, a, b)
						b.recv(t, recv)
					}
					got, sent := b.next(t, 2), a.next(t, 1)
					check(t, sent.Err)
					wantEqual(t, "the send's flags", sent.Flags, weft.Send|cmp.Or(send.Flags&weft.Tagged, weft.Untagged))
					wantEqual(t, "the send's tag", sent.Tag, send.Tag)
					wantEqual(t, "the send's length", sent.Len, len(send.Buf)+len(bytes.Join(send.Bufs, nil)))
					wantEqual(t, "source", got.From, b.peer)
					return got
				})
			})
		}
	})
}

func TestEverySizeArrivesIntact(t *testing.T) {
	source := payload(1, 5<<20)
	room := make([]byte, len(source))
	eachArrival(t, func(t *testing.T, transfer func(send, recv weft.Op) weft.Completion) {
		for i, size := range boundaries() {
			for j, op := range []weft.Op{{Flags: weft.Untagged}, {Flags: weft.Tagged, Tag: uint64(size)}} {
				send, recv := op, op
				send.Buf, recv.Buf = source[2*i+j:][:size], room[:size+8]
				clear(recv.Buf)
				got := transfer(send, recv)
				check(t, got.Err)
				wantBytes(t, got.Buf, send.Buf)
				wantBytes(t, recv.Buf[size:], make([]byte, 8))
				wantEqual(t, "length", got.Len, size)
				wantEqual(t, "tag", got.Tag, op.Tag)
				wantEqual(t, "flags", got.Flags, weft.Recv|op.Flags)
			}
		}
	})
}

// scatter cuts b into count pieces, of which the first, the last and others are empty.
func scatter(b []byte, count int, seed uint64) [][]byte {
	random := rand.New(rand.NewPCG(seed, 0))
	cuts := []int{0, 0, len(b), len(b)}
	for len(cuts) <= count {
		if cut := random.IntN(len(b) + 1); len(cuts)%5 == 0 {
			cuts = append(cuts, cuts[len(cuts)-1])
		} else {
			cuts = append(cuts, cut)
		}
	}
	slices.Sort(cuts)
	pieces := make([][]byte, count)
	for i := range pieces {
		pieces[i] = bytes.Clone(b[cuts[i]:cuts[i+1]])
	}
	return pieces
}

func TestScatterGather(t *testing.T) {
	const limit = 16
	source := payload(1, 2<<20+3)
	eachArrival(t, func(t *testing.T, transfer func(send, recv weft.Op) weft.Completion) {
		for i, size := range []int{0, 1, 65, 9 << 10, 70 << 10, len(source)} {
			data := source[:size]
			for _, counts := range [][2]int{{3, limit}, {limit, 3}, {limit, limit}} {
				recv := weft.Op{Bufs: scatter(make([]byte, size), counts[1], uint64(i))}
				got := transfer(weft.Op{Bufs: scatter(data, counts[0], uint64(i)+100)}, recv)
				check(t, got.Err)
				wantEqual(t, "length", got.Len, size)
				wantBytes(t, bytes.Join(recv.Bufs, nil), data)
			}
			recv := weft.Op{Bufs: scatter(make([]byte, size/2), limit, uint64(i))}
			got := transfer(weft.Op{Buf: data}, recv)
			wantEqual(t, "overflow", got.Overflow, size-size/2)
			wantBytes(t, bytes.Join(recv.Bufs, nil), data[:size/2])
		}
	})
}

func TestRemoteData(t *testing.T) {
	eachArrival(t, func(t *testing.T, transfer func(send, recv weft.Op) weft.Completion) {
		for _, size := range []int{0, small, large} {
			data := payload(1, size)
			for _, test := range []struct {
				flags      weft.Flags
				sent, want uint64
			}{
				{weft.Untagged | weft.RemoteData, 0, 0},
				{weft.Untagged | weft.RemoteData, 0xfedcba9876543210, 0xfedcba9876543210},
				{weft.Tagged | weft.RemoteData, math.MaxUint64, math.MaxUint64},
				{weft.Tagged, 7, 0},
			} {
				got := transfer(weft.Op{Buf: data, Data: test.sent, Flags: test.flags},
					weft.Op{Buf: make([]byte, size), Flags: test.flags &^ weft.RemoteData})
				wantBytes(t, got.Buf, data)
				wantEqual(t, "data", got.Data, test.want)
				wantEqual(t, "flags", got.Flags, weft.Recv|test.flags)
			}
		}
	})
}

func TestInjectFreesTheBufferAtOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const count = 200 // more than a new connection has credit for
		a, b := k.pair(t, setup{}, setup{})
		limit := a.Info().Tx.InjectSize
		sizes, buf := []int{0, 1, small, limit}, make([]byte, limit+1)
		for i := range count {
			op := weft.Op{Buf: buf[:sizes[i%4]], Flags: weft.Tagged | weft.Inject | weft.Silent}
			if copy(buf, payload(uint64(i), limit)); i%3 == 0 {
				op.Buf, op.Bufs = nil, halves(op.Buf)
			}
			a.send(t, op)
			clear(buf)
		}
		for i := range count {
			b.expect(t, 0, payload(uint64(i), sizes[i%4]))
		}
		a.wantQuiet(t)

		wantError(t, a.PostSend(&weft.Op{Peer: a.peer, Buf: buf, Flags: weft.Inject}), weft.ErrMessageSize)
		wantError(t, a.PostSend(&weft.Op{Peer: a.peer, Bufs: halves(buf), Flags: weft.Inject}), weft.ErrMessageSize)
		a.send(t, weft.Op{Context: 1, Flags: weft.Inject})
		check(t, a.next(t, 1).Err)
	})
}

func TestOpCanBeReusedAtOnce(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		data, buf := payload(1, size), make([]byte, size)
		op := weft.Op{Bufs: halves(buf)}
		check(t, b.PostRecv(&op))
		op.Peer = a.peer
		copy(op.Bufs, halves(data))
		check(t, a.PostSend(&op))
		clear(op.Bufs)
		b.succeed(t, 1)
		wantBytes(t, buf, data)
	})
}

// What is left of each after its first frame is short enough to be built in a ring, and both are cleared together.
func TestOffersWithShortTailsAllEnd(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{config: weft.Config{PeerTimeout: -1}}, setup{config: weft.Config{PeerTimeout: -1}})
		want, got := payload(1, k.eager+100), make([]weft.Op, 4)
		for i := range got {
			check(t, a.PostSend(&weft.Op{Peer: a.peer, Bufs: [][]byte{want[:1], want[1:]}}))
			got[i].Buf = make([]byte, 100)
		}
		eventually(t, "the offers have come", func() bool { return b.Stats().Unexpected == len(got) })
		must(b.PostRecvs(got))(t)
		for _, c := range b.reap(t, len(got)) {
			wantError(t, c.Err, weft.ErrTruncated)
			wantBytes(t, c.Buf, want[:100])
		}
		for _, c := range a.reap(t, len(got)) {
			check(t, c.Err)
		}
	})
}
