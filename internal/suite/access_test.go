package suite

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
)

const readWrite = weft.RemoteRead | weft.RemoteWrite

// register opens mem to n's peers until the test ends.
func (n *node) register(t testing.TB, mem []byte, rights weft.Flags, opts *weft.RegionOptions) *weft.Region {
	t.Helper()
	return closing(t, must(n.domain.Register(mem, rights, opts))(t))
}

// expose is register with all rights, for a test that needs only the descriptor.
func (n *node) expose(t testing.TB, mem []byte) weft.RemoteRegion {
	t.Helper()
	return n.register(t, mem, readWrite, nil).Remote()
}

// observe orders what the caller does to n's regions against what n's engine
// does, by taking its lock. The race detector cannot see the order that a peer's
// completion gives, which passes through the kernel.
func (n *node) observe() { n.Room() }

// wantMemory is wantBytes for a region of n's.
func (n *node) wantMemory(t testing.TB, mem, want []byte) {
	t.Helper()
	n.observe()
	wantBytes(t, mem, want)
	n.observe()
}

func TestWriteAndReadAtEveryBoundary(t *testing.T) {
	const margin = 3
	source := payload(1, slices.Max(boundaries())+len(boundaries()))
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		mem, buf := make([]byte, len(source)+2*margin), make([]byte, len(source))
		region, ctx := b.expose(t, mem), bounded(t)
		for i, size := range boundaries() {
			data := source[i:][:size]
			b.observe()
			want := bytes.Clone(mem[:size+2*margin])
			copy(want[margin:], data)
			b.observe()
			check(t, a.Write(ctx, a.peer, region, margin, data))
			b.wantMemory(t, mem[:len(want)], want)
			check(t, a.Read(ctx, a.peer, region, margin, buf[:size]))
			wantBytes(t, buf[:size], data)
		}
		a.wantQuiet(t)
		b.wantQuiet(t)
	})
}

func TestAccessWithSegmentsOnBothSides(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		tx := a.Info().Tx
		for i, size := range []int{0, 1, 65, 9 << 10, 70 << 10, large + 3} {
			data, seed := payload(uint64(i), size), uint64(i)
			pieces := scatter(make([]byte, size), tx.RMAIOVLimit+1, seed)[1:] // the first is empty
			var segments []weft.RemoteRegion
			for _, piece := range pieces {
				segments = append(segments, b.expose(t, piece))
			}
			check(t, a.PostWrite(&weft.Op{Peer: a.peer, Bufs: scatter(data, tx.IOVLimit, seed+1), Context: 1}, segments...))
			wantAccess(t, a.next(t, 1), weft.RMA|weft.Write, size)
			b.observe()
			wantBytes(t, slices.Concat(pieces...), data)

			got := scatter(make([]byte, size), tx.IOVLimit, seed+2)
			check(t, a.PostRead(&weft.Op{Peer: a.peer, Bufs: got, Context: 2}, segments...))
			wantAccess(t, a.next(t, 2), weft.RMA|weft.Read, size)
			wantBytes(t, slices.Concat(got...), data)
		}
	})
}

func wantAccess(t testing.TB, c weft.Completion, flags weft.Flags, size int) {
	t.Helper()
	check(t, c.Err)
	wantEqual(t, "flags", c.Flags, flags)
	wantEqual(t, "length", c.Len, size)
}

func TestInjectedWriteFreesItsBufferAtOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		size := a.Info().Tx.InjectSize
		mem, buf := make([]byte, size+1), payload(1, size+1)
		region := b.expose(t, mem)
		wantError(t, a.PostWrite(&weft.Op{Peer: a.peer, Buf: buf, Flags: weft.Inject}, region), weft.ErrMessageSize)
		check(t, a.PostWrite(&weft.Op{Peer: a.peer, Buf: buf[:size], Flags: weft.Inject | weft.More}, region.Slice(0, size)))
		clear(buf)
		a.succeed(t, 1)
		b.wantMemory(t, mem[:size], payload(1, size))
	})
}

func TestRemoteDataOfWriteCompletesAtTargetWithoutReceive(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		mem, data := make([]byte, size), payload(1, size)
		b.recv(t, weft.Op{Context: 9})
		check(t, a.PostWrite(&weft.Op{Peer: a.peer, Buf: data, Data: 1<<63 + 5, Flags: weft.RemoteData}, b.expose(t, mem)))
		c := b.next(t, 0)
		wantBytes(t, mem, data)
		wantAccess(t, c, weft.RMA|weft.RemoteWrite|weft.RemoteData, size)
		wantEqual(t, "data", c.Data, 1<<63+5)
		wantEqual(t, "source", c.From, b.peer)
		a.succeed(t, 1)
		check(t, b.Cancel(9))
	})
}

func TestThousandsOfBlocksInOneCall(t *testing.T) {
	const count, slot = 5000, 40 << 10
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		var writes, reads []weft.Block
		total := 0
		for i := range count {
			size := i % 300
			if i%97 == 0 {
				size += slot
			}
			writes = append(writes, weft.Block{Buf: payload(uint64(i), size), Offset: total})
			total += size + 1
		}
		mem, want := make([]byte, total), make([]byte, total)
		region := b.expose(t, mem)
		rand.Shuffle(count, func(i, j int) { writes[i], writes[j] = writes[j], writes[i] })
		for i := range writes {
			w := &writes[i]
			w.Region = region
			copy(want[w.Offset:], w.Buf)
			reads = append(reads, weft.Block{Buf: make([]byte, len(w.Buf)), Region: region, Offset: w.Offset})
		}
		check(t, a.WriteBlocks(bounded(t), a.peer, writes))
		b.wantMemory(t, mem, want)
		check(t, a.ReadBlocks(bounded(t), a.peer, reads))
		for i := range reads {
			wantBytes(t, reads[i].Buf, writes[i].Buf)
		}
		reads[count/2].Region.Key++
		wantError(t, a.ReadBlocks(bounded(t), a.peer, reads), weft.ErrNoKey)
		check(t, a.WriteBlocks(bounded(t), a.peer, nil))
	})
}

func TestAccessDoesNotAllocate(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		ctx, got := bounded(t), make([]weft.Completion, 1)
		region, buf := b.expose(t, weft.Bytes(make([]uint64, size))).Slice(0, size), make([]byte, size)
		add := weft.NewUpdate(weft.AtomicSum, []uint64{1}, nil, []uint64{0})
		reap := func() error { return cmp.Or(errorOf(a.cq.Wait(ctx, got)), got[0].Err) }
		wantNoAllocation(t, func() error {
			return cmp.Or(a.Write(ctx, a.peer, region, 0, buf), a.Read(ctx, a.peer, region, 0, buf), a.Atomic(ctx, a.peer, region, 0, add))
		})
		wantNoAllocation(t, func() error {
			return cmp.Or(a.PostWrite(&weft.Op{Peer: a.peer, Buf: buf}, region), reap(),
				a.PostRead(&weft.Op{Peer: a.peer, Buf: buf}, region), reap(),
				a.PostAtomic(&weft.Op{Peer: a.peer}, add, region.Slice(0, 8)), reap())
		})
	})
}
