package suite

import (
	"cmp"
	"errors"
	"math"
	"testing"

	"github.com/weft-fabric/weft"
)

// mappedRegion allocates a region of n's until the test ends.
func mappedRegion(t testing.TB, n *node, size int, rights weft.Flags) *weft.Region {
	t.Helper()
	return closing(t, must(n.domain.AllocRegion(size, rights))(t))
}

// mappedTouch makes the first access to a key, after which n reaches the region itself if it can.
func mappedTouch(t testing.TB, n *node, r weft.RemoteRegion) weft.RemoteRegion {
	t.Helper()
	check(t, n.Read(bounded(t), n.peer, r, 0, make([]byte, 1)))
	return r
}

// mappedTry makes a write, a read and a fetching addition, each of 8 bytes.
func mappedTry(t testing.TB, n *node, r weft.RemoteRegion, offset int) [3]error {
	ctx, word := bounded(t), make([]uint64, 1)
	return [...]error{
		n.Write(ctx, n.peer, r, offset, weft.Bytes(word)),
		n.Read(ctx, n.peer, r, offset, weft.Bytes(word)),
		n.Atomic(ctx, n.peer, r, offset, weft.NewUpdate(weft.AtomicSum, []uint64{1}, nil, word)),
	}
}

// mappedWant checks the outcomes of mappedTry, where zero stands for success and a failure has had no effect.
func mappedWant(t testing.TB, got [3]error, want ...weft.Errno) {
	t.Helper()
	for i, err := range got {
		if code := want[i%len(want)]; code == 0 {
			check(t, err)
		} else {
			wantFailure(t, err, code, false)
		}
	}
}

func TestAllocatedRegionStartsZeroedAndServesEveryFabric(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		for _, size := range []int{0, -1} {
			wantError(t, errorOf(b.domain.AllocRegion(size, readWrite)), weft.ErrInvalid)
		}
		wantError(t, errorOf(b.domain.AllocRegion(8, readWrite|weft.Send)), weft.ErrInvalid)
		wantEqual(t, "an impossible size fails", errorOf(b.domain.AllocRegion(math.MaxInt, readWrite)) != nil, true)
		for _, size := range []int{1, 4097, large + 3} {
			r, data, got := mappedRegion(t, b, size, readWrite), faultPattern(1, size), faultPattern(2, size)
			wantEqual(t, "length", r.Remote().Len, size)
			check(t, a.Read(bounded(t), a.peer, r.Remote(), 0, got))
			wantBytes(t, got, make([]byte, size))
			check(t, a.Write(bounded(t), a.peer, r.Remote(), 0, data))
			b.wantMemory(t, r.Bytes(), data)
			check(t, a.Atomic(bounded(t), a.peer, r.Remote(), size-1, weft.NewUpdate(weft.AtomicSum, []uint8{1}, nil, nil)))
			data[size-1]++
			check(t, a.Read(bounded(t), a.peer, r.Remote(), 0, got))
			wantBytes(t, got, data)
			wantError(t, b.domain.Close(), weft.ErrBusy)
			check(t, r.Close())
			wantError(t, r.Close(), weft.ErrBadState)
			mappedWant(t, mappedTry(t, a, r.Remote(), 0), weft.ErrNoKey)
		}
	})
}

func TestMappedRegionRefusesAsAnyOther(t *testing.T) {
	const size = 100 // less than the page that is mapped
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		r, ctx := mappedRegion(t, b, size, readWrite), bounded(t)
		good := mappedTouch(t, a, r.Remote())
		mappedWant(t, mappedTry(t, a, weft.RemoteRegion{Key: good.Key + 1}, 0), weft.ErrNoKey)
		for _, offset := range []int{size - 4, size + 4, -8, math.MaxInt - 7} {
			mappedWant(t, mappedTry(t, a, good, offset), weft.ErrRange)
		}
		wantFailure(t, a.Atomic(ctx, a.peer, good, 4, weft.NewUpdate(weft.AtomicSum, []uint64{1}, nil, nil)), weft.ErrInvalid, false)
		wantFailure(t, a.Atomic(ctx, a.peer, good, 1, weft.NewUpdate(weft.AtomicSum, []uint16{1}, nil, nil)), weft.ErrInvalid, false)
		wantFailure(t, a.Atomic(ctx, a.peer, good, 0, weft.NewUpdate(weft.AtomicBOr, []float64{1}, nil, nil)), weft.ErrNotSupported, false)
		wantFailure(t, a.WriteOp(ctx, &weft.Op{Peer: a.peer, Buf: payload(1, 16)}, good.Slice(0, 8), good.Slice(size-4, 8)), weft.ErrRange, false)
		b.wantMemory(t, r.Bytes(), make([]byte, size))
		inner := mappedTouch(t, a, b.register(t, r.Bytes()[8:16], readWrite, nil).Remote()) // with more mapped on either side
		for _, offset := range []int{-8, 8} {
			mappedWant(t, mappedTry(t, a, inner, offset), weft.ErrRange)
		}
		for rights, want := range map[weft.Flags][]weft.Errno{
			weft.RemoteRead:  {weft.ErrAccess, 0, weft.ErrAccess},
			weft.RemoteWrite: {0, weft.ErrAccess, weft.ErrAccess},
			0:                {weft.ErrAccess},
		} {
			limited := mappedRegion(t, b, size, rights).Remote()
			for range 2 {
				mappedWant(t, mappedTry(t, a, limited, 0), want...)
			}
		}
	})
}

func TestMappedRegionNeedsTheEndpointsCapability(t *testing.T) {
	const lacks, both = weft.ErrNotSupported, weft.CapRMA | weft.CapAtomic
	eachOf(t, "shm", func(t *testing.T, k kind) {
		for caps, want := range map[weft.Caps][]weft.Errno{
			0:                          {lacks},
			weft.CapRMA:                {0, 0, lacks},
			weft.CapAtomic:             {lacks, lacks, 0},
			both | weft.CapRemoteRead:  {lacks, 0, lacks},
			both | weft.CapRemoteWrite: {0, lacks, lacks},
		} {
			a, b := k.pair(t, setup{}, setup{info: weft.Info{Caps: weft.CapTagged | caps}})
			r := mappedRegion(t, b, 8, readWrite).Remote()
			for range 2 {
				mappedWant(t, mappedTry(t, a, r, 0), want...)
			}
		}
	})
}

func TestMappedKeyThatIsUsedAgainLeadsToTheNewRegion(t *testing.T) {
	eachOf(t, "shm", func(t *testing.T, k kind) {
		a, b := k.connected(t)
		r, got := mappedRegion(t, b, 64, readWrite), make([]byte, 8)
		at := mappedTouch(t, a, r.Remote())
		for round := range uint64(3) {
			check(t, r.Close())
			mappedTouch(t, a, mappedRegion(t, b, 64, readWrite).Remote()) // which may get the old one's address and guard
			r = b.register(t, payload(round, 8), weft.RemoteRead, &weft.RegionOptions{Key: at.Key, HasKey: true})
			for range 2 {
				check(t, a.Read(bounded(t), a.peer, at, 0, got))
				wantBytes(t, got, payload(round, 8))
			}
			wantFailure(t, a.Write(bounded(t), a.peer, at, 0, got), weft.ErrAccess, false)
			wantFailure(t, a.Read(bounded(t), a.peer, at, 8, got), weft.ErrRange, false)
		}
	})
}

func TestMappedAccessesAreCountedAndReported(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		counters := map[weft.Flags]*weft.Counter{}
		a, b := k.pair(t, counting(t, counters, weft.Read, weft.Write), setup{})
		changes := b.counter(t)
		r := mappedRegion(t, b, 8, readWrite)
		at := mappedTouch(t, a, r.Remote())
		mappedWant(t, mappedTry(t, a, at, 0), 0)
		check(t, a.WriteOp(bounded(t), &weft.Op{Peer: a.peer, Buf: payload(1, 8), Data: 7, Flags: weft.RemoteData}, at))
		wantEqual(t, "remote data", b.next(t, 0).Data, 7)
		b.wantMemory(t, r.Bytes(), payload(1, 8))
		check(t, r.BindCounter(changes))
		for range 3 {
			mappedWant(t, mappedTry(t, a, at, 0), 0)
		}
		wantCounts(t, "changes since the binding", changes, 6, 0)
		wantCounts(t, "writes", counters[weft.Write], 5, 0)
		wantCounts(t, "reads", counters[weft.Read], 9, 0)

		a, b = k.pair(t, setup{}, counting(t, counters, weft.RemoteRead, weft.RemoteWrite))
		at = mappedRegion(t, b, 8, readWrite).Remote()
		for range 3 {
			mappedWant(t, mappedTry(t, a, at, 0), 0)
		}
		wantCounts(t, "remote writes", counters[weft.RemoteWrite], 3, 0)
		wantCounts(t, "remote reads", counters[weft.RemoteRead], 6, 0)
	})
}

func TestMappedCompletionWakesWhoeverWaits(t *testing.T) {
	eachOf(t, "shm", func(t *testing.T, k kind) {
		counters := map[weft.Flags]*weft.Counter{}
		a, b := k.pair(t, counting(t, counters, weft.Write), setup{})
		at, got := mappedTouch(t, a, mappedRegion(t, b, 8, readWrite).Remote()), make([]weft.Completion, 1)
		var posted func() error
		post := func() {
			posted = inBackground(func() error { return a.PostWrite(&weft.Op{Peer: a.peer, Buf: make([]byte, 8), Context: 1}, at) })
		}
		must(a.cq.Wait(onWait(t, post), got))(t)
		check(t, posted())
		wantAccess(t, got[0], weft.RMA|weft.Write, 8)
		check(t, counters[weft.Write].Wait(onWait(t, post), 2))
		check(t, posted())
	})
}

// Each case posts a long access, and then a short operation on its last bytes.
func TestMappedAccessesKeepOrderAndFences(t *testing.T) {
	const at = longAccess - 8
	long, short := faultPattern(1, longAccess), payload(2, 8)
	eachOf(t, "shm", func(t *testing.T, k kind) {
		for fence, s := range map[weft.Flags]setup{0: ordered, weft.Fence: {}} {
			for _, data := range []weft.Flags{0, weft.RemoteData} { // which has the target serve the long writes
				a, b := k.pair(t, s, setup{})
				r, got := mappedRegion(t, b, longAccess, readWrite), make([]byte, longAccess)
				all := mappedTouch(t, a, r.Remote())
				end, write := all.Slice(at, 8), &weft.Op{Peer: a.peer, Buf: long, Flags: data}
				then := func(buf []byte) *weft.Op { return &weft.Op{Peer: a.peer, Buf: buf, Flags: fence} }
				both := func(first, second error) {
					t.Helper()
					check(t, errors.Join(first, second))
					a.succeed(t, 2)
				}
				both(a.PostWrite(write, all), a.PostRead(then(got[:8]), end))
				wantBytes(t, got[:8], long[at:])
				both(a.PostRead(&weft.Op{Peer: a.peer, Buf: got}, all), a.PostWrite(then(short), end))
				wantBytes(t, got, long)
				both(a.PostWrite(write, all), a.PostWrite(then(short), end))
				b.wantMemory(t, r.Bytes()[at:], short)
				check(t, errors.Join(a.PostWrite(write, all), a.PostSend(then(nil))))
				must(b.RecvOp(bounded(t), &weft.Op{}))(t)
				wantBytes(t, r.Bytes()[at:], long[at:])
				a.succeed(t, 2)
			}
		}
	})
}

func TestMappedAccessesDoNotAllocate(t *testing.T) {
	eachOf(t, "shm", func(t *testing.T, k kind) {
		a, b := k.connected(t)
		ctx, got := bounded(t), make([]weft.Completion, 1)
		allocated, ordinary := mappedRegion(t, b, 2*large, readWrite).Remote(), b.expose(t, make([]byte, 2*large))
		add := weft.NewUpdate(weft.AtomicSum, []uint64{1}, nil, []uint64{0})
		reap := func(err error) error { return cmp.Or(err, errorOf(a.cq.Wait(ctx, got)), got[0].Err) }
		for _, size := range []int{8, large + 8} {
			buf := make([]byte, size)
			whole, pieces := &weft.Op{Peer: a.peer, Buf: buf}, &weft.Op{Peer: a.peer, Bufs: halves(buf)}
			wantNoAllocation(t, func() error {
				return cmp.Or(a.Write(ctx, a.peer, allocated, 0, buf), a.Read(ctx, a.peer, ordinary, 0, buf), a.Atomic(ctx, a.peer, allocated, 0, add),
					reap(a.PostRead(whole, allocated.Slice(0, size))), reap(a.PostWrite(pieces, allocated.Slice(0, size))),
					reap(a.PostAtomic(&weft.Op{Peer: a.peer}, add, allocated.Slice(0, 8))))
			})
		}
	})
}
