package suite

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// transferPacked returns blocks of the given sizes. Runs of three are neighbours on both sides.
func transferPacked(sizes ...int) (spans []transferSpan) {
	at := 0
	for i, size := range sizes {
		spans = append(spans, transferSpan{at, 0, at + i/3, size})
		at += size
	}
	return spans
}

func TestTransferMovesItsBlocksAndNothingElse(t *testing.T) {
	layouts := map[string][]transferSpan{
		"one":          transferSpaced(1, 100, 1),
		"few":          transferSpaced(5, 100, 1),
		"many":         transferSpaced(5000, 40, 1),
		"pages":        transferSpaced(150, 4096, 2),
		"some regions": transferSpaced(30, 9000, 7),
		"many regions": transferSpaced(600, 10, 300),
		"neighbours":   transferPacked(slices.Repeat([]int{7}, 5000)...),
		"mixed":        transferPacked(0, 1, 0, 8<<10, 8<<10+1, 3, 32<<10-1, 0, 0, 32<<10, 0, 0, longAccess, 5, 300<<10, 0, 0, 0, 1),
	}
	transferEach(t, func(t *testing.T, x transferCase) {
		counters := map[weft.Flags]*weft.Counter{}
		a, b := x.pair(t, counting(t, counters, x.way), setup{})
		posts := uint64(0)
		for name, spans := range layouts {
			if name == "mixed" && (x.repeats || testenv.Race) && x.allocated {
				continue
			}
			t.Run(name, func(t *testing.T) {
				r := x.rig(t, a, b, spans)
				tr := r.transfer(spans)
				for range 2 { // the second time, the regions are known
					posts++
					r.move(t, tr, spans)
				}
			})
		}
		wantCounts(t, "transfers", counters[x.way], posts, 0)
		b.wantQuiet(t)
	})
}

func TestTransferOfPickedAndPairedBlocks(t *testing.T) {
	const count, size = 1500, 24
	strided := make([]transferSpan, count)
	for i := range strided {
		strided[i] = transferSpan{i * size, 0, 5 + i*2*size, size}
	}
	transferEach(t, func(t *testing.T, x transferCase) {
		a, b := x.pair(t, setup{}, setup{})
		random := rand.New(rand.NewPCG(1, 2))
		for _, all := range [][]transferSpan{transferSpaced(count, size, 3), strided} {
			r := x.rig(t, a, b, all)
			tr := r.transfer(all)
			if len(r.regions) == 1 {
				rule := weft.Stride{Buf: r.local, Region: r.regions[0].Remote(), Offset: 5, Size: size, Count: count, LocalStride: size, RemoteStride: 2 * size}
				tr.Blocks = must(weft.NewStridedList(rule))(t)
			}
			list := tr.Blocks
			r.move(t, tr, all)
			for _, n := range []int{0, 1, 9, 1100} {
				here, there := random.Perm(count)[:n], random.Perm(count)[:n]
				var picked, paired []transferSpan
				for i := range n {
					s := all[there[i]]
					picked = append(picked, s)
					s.local = all[here[i]].local
					paired = append(paired, s)
				}
				tr.Blocks = list.Pick(there)
				wantEqual(t, "blocks", tr.Blocks.Len(), n)
				r.move(t, tr, picked)
				tr.Blocks = list.Pair(here, there)
				r.move(t, tr, paired)
			}
		}
	})
}

func TestTransferNamesBadBlockAndMovesNothing(t *testing.T) {
	transferEach(t, func(t *testing.T, x transferCase) {
		a, b := x.pair(t, setup{}, setup{})
		forbidden := x.region(t, b, 64, map[weft.Flags]weft.Flags{weft.Read: weft.RemoteWrite, weft.Write: weft.RemoteRead}[x.way])
		for _, count := range []int{3, 40, 5000} {
			spans, bad := transferSpaced(count, 8, 2), count-2
			r := x.rig(t, a, b, spans)
			spoiled := func(spoil func(*weft.Block)) weft.BlockList {
				blocks := r.blocks(spans)
				spoil(&blocks[bad])
				return weft.NewBlockList(blocks)
			}
			good, indices := r.transfer(spans), make([]int, count)
			for i := range indices {
				indices[i] = i
			}
			with := func(index int) []int { return slices.Replace(slices.Clone(indices), bad, bad+1, index) }
			rule := weft.Stride{Buf: r.local[:bad], Region: r.regions[0].Remote(), Size: 1, Count: count, LocalStride: 1, RemoteStride: 2}
			faults := []struct {
				name string
				code weft.Errno
				list weft.BlockList
			}{
				{"key", weft.ErrNoKey, spoiled(func(b *weft.Block) { b.Region.Key++ })},
				{"key of an empty block", weft.ErrNoKey, spoiled(func(b *weft.Block) { b.Buf, b.Region.Key = nil, b.Region.Key+1 })},
				{"end", weft.ErrRange, spoiled(func(b *weft.Block) { b.Offset = b.Region.Len - 7 })},
				{"start", weft.ErrRange, spoiled(func(b *weft.Block) { b.Offset = -1 })},
				{"right", weft.ErrAccess, spoiled(func(b *weft.Block) { b.Region, b.Offset = forbidden.Remote(), 0 })},
				{"high index", weft.ErrInvalid, good.Blocks.Pick(with(count))},
				{"negative index", weft.ErrInvalid, good.Blocks.Pair(indices, with(-1))},
				{"too few indices", weft.ErrInvalid, good.Blocks.Pair(indices[:bad], indices)},
				{"lengths", weft.ErrInvalid, spoiled(func(b *weft.Block) { b.Buf = b.Buf[1:] }).Pair(indices, with(0))},
				{"short buffer", weft.ErrInvalid, must(weft.NewStridedList(rule))(t)},
			}
			for range 2 { // the second time, the regions are known
				_, verify := r.expect(t, nil)
				for _, fault := range faults {
					tr := &weft.Transfer{Blocks: fault.list, Peer: a.peer, Flags: x.way, Notify: &weft.Op{Flags: weft.Tagged}}
					check(t, a.PostTransfer(tr))
					err := a.next(t, 0).Err
					if e, ok := errors.AsType[*weft.BlockError](err); !ok || e.Index != bad || tr.Moved() != 0 {
						t.Fatalf("%s: got %v after %d bytes, want an error of block %d", fault.name, err, tr.Moved(), bad)
					}
					wantFailure(t, err, fault.code, false)
				}
				flush(t, a, b)
				b.wantNoMessage(t, 0)
				verify()
				r.move(t, good, spans)
			}
			good.Blocks = faults[0].list.Pick(indices[:bad]) // a block that is left out does no harm
			r.move(t, good, spans[:bad])
		}
	})
}

func TestTransferRefusesBadFlagsAndStrides(t *testing.T) {
	for _, s := range []weft.Stride{{Size: -1}, {Count: -1}, {LocalStride: -1}, {RemoteStride: -1}, {Count: 4, RemoteStride: int(^uint(0) >> 2)}} {
		wantError(t, errorOf(weft.NewStridedList(s)), weft.ErrInvalid)
	}
	eachKind(t, func(t *testing.T, k kind) {
		a, _ := k.pair(t, setup{}, setup{})
		tr := &weft.Transfer{Peer: a.peer}
		for _, tr.Flags = range []weft.Flags{0, weft.Fence, weft.Read | weft.Write, weft.Write | weft.RemoteData, weft.Write | weft.Inject} {
			wantError(t, a.PostTransfer(tr), weft.ErrInvalid)
			wantError(t, a.Transfer(bounded(t), tr), weft.ErrInvalid)
		}
		tr.Flags = weft.Write
		check(t, a.Transfer(bounded(t), tr))
		a.wantQuiet(t)
	})
}

func TestTransferOfPreparedListDoesNotAllocate(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	spans := transferSpaced(100_000, 8, 2)
	transferEach(t, func(t *testing.T, x transferCase) {
		a, b := x.pair(t, setup{}, setup{})
		tr, ctx, got := x.rig(t, a, b, spans).transfer(spans), bounded(t), make([]weft.Completion, 1)
		post := func() { check(t, cmp.Or(a.PostTransfer(tr), errorOf(a.cq.Wait(ctx, got)), got[0].Err)) }
		// How soon the pools stop growing depends on how many parts have been under way at once.
		for tries := 1; ; tries++ {
			if allocs := testing.AllocsPerRun(1, post); allocs == 0 {
				break
			} else if tries == 30 {
				t.Fatalf("still %v allocations for a transfer", allocs)
			}
		}
	})
}
