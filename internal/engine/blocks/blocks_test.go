package blocks

import (
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/testenv/property"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// backing holds every local buffer. The capacity of one tells where it starts.
var backing = make([]byte, 4*maxAlone)

// A span is the model's block. It is invalid if it is bad whatever the regions are.
type span struct {
	local     int
	key, addr uint64
	size      int
	invalid   bool
}

func (s span) isFollowedBy(next span) bool {
	return next.local == s.local+s.size && next.key == s.key && next.addr == s.addr+uint64(s.size)
}

// merged returns the shortest list that moves the same bytes in the same order.
func merged(spans []span) (runs []span) {
	for _, s := range spans {
		if last := len(runs) - 1; last >= 0 && runs[last].isFollowedBy(s) {
			runs[last].size += s.size
		} else if s.size > 0 {
			runs = append(runs, s)
		}
	}
	return runs
}

var bases = rapid.SampledFrom([]uint64{0, 0, 1 << 40, 1 << 63, math.MaxUint64 - 100_000, math.MaxUint64 - 10})

// drawSelection returns one with the blocks that it stands for. Rapid draws its shape, and a seed for the details.
func drawSelection(t *rapid.T) (*Selection, []span) {
	var (
		random = rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		count  = rapid.SampledFrom([]int{0, 1, 2, 5, 30, 600, maxVisited + 100}).Draw(t, "count")
		sizes  = rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 8, 8, 700, aloneFrom - 1, aloneFrom, maxAlone + 1}), 1, 3).Draw(t, "sizes")
		base   = bases.Draw(t, "base")
		s, all = &Selection{List: new(List)}, make([]span, count)
	)
	if rapid.Bool().Draw(t, "strided") {
		size, gaps := sizes[0], rapid.SampledFrom([]int{0, 0, 3})
		all = all[:min(count, len(backing)/(size+3))]
		rule := Stride{
			Block: Block{Region: wire.Segment{Key: 1, Addr: base}, Offset: 2}, Size: size, Count: len(all),
			LocalStride: size + gaps.Draw(t, "gap here"), RemoteStride: size + gaps.Draw(t, "gap there"),
		}
		rule.Buf = backing[:max(len(all)*rule.LocalStride-rapid.SampledFrom([]int{0, 0, 0, 20}).Draw(t, "lacking"), 0)]
		for i := range all {
			all[i] = span{i * rule.LocalStride, 1, base + 2 + uint64(i*rule.RemoteStride), size, i*rule.LocalStride+size > len(rule.Buf)}
		}
		if err := s.List.SetStride(&rule); err != nil {
			t.Fatal(err)
		}
	} else {
		keys, jumps := rapid.SampledFrom([]int{1, 2, 6, 2 * maxAsks}).Draw(t, "keys"), rapid.SampledFrom([]int{1, 4, 10_000}).Draw(t, "jumps")
		blocks, next, far := make([]Block, count), span{addr: base}, bases.Draw(t, "other base")
		for i := range all {
			if next.size = sizes[random.IntN(len(sizes))]; random.IntN(jumps) == 0 {
				next.key = random.Uint64N(uint64(keys))
			}
			if random.IntN(jumps) == 0 {
				next.addr = []uint64{base, far}[random.IntN(2)] + random.Uint64N(1000)
			}
			if random.IntN(jumps) == 0 || next.local+next.size >= len(backing) {
				next.local = random.IntN(1000)
			}
			all[i], blocks[i] = next, Block{backing[next.local:][:next.size], wire.Segment{Key: next.key, Addr: next.addr + 7}, -7}
			next.local, next.addr = next.local+next.size, next.addr+uint64(next.size)
		}
		s.List.Set([]Block{{Region: wire.Segment{Key: 1}}, {Region: wire.Segment{Key: 0}}}) // lists are reused
		s.List.Set(blocks)
	}
	if s.Picked = rapid.Bool().Draw(t, "picked"); !s.Picked {
		return s, all
	}
	s.Local = random.Perm(len(all))[:len(all)-len(all)/4]
	s.Remote = s.Local
	switch rapid.IntRange(0, 5).Draw(t, "indices") {
	case 3:
		s.Remote = random.Perm(len(all))[:len(s.Local)]
	case 4:
		s.Remote = append(s.Remote, 0)
	case 5:
		s.Local = append(s.Local, []int{-1, len(all)}[random.IntN(2)])
		s.Remote = append(s.Remote[:len(s.Remote):len(s.Remote)], 0)
	}
	picked := make([]span, len(s.Remote))
	for i, there := range s.Remote {
		if i >= len(s.Local) || s.Local[i] < 0 || s.Local[i] >= len(all) {
			picked[i].invalid = true
			continue
		}
		here := all[s.Local[i]]
		picked[i] = span{here.local, all[there].key, all[there].addr, here.size, here.invalid || here.size != all[there].size}
	}
	return s, picked
}

// wantFault checks that err names a block with a code, or is nil if that is zero.
func wantFault(t *rapid.T, err error, index int, code errno.Code) {
	if e, ok := errors.AsType[*Error](err); code == 0 && err != nil || code != 0 && (!ok || e.Index != index || errno.Of(e.Err) != code) {
		t.Fatalf("got %v, want %v of block %d", err, code, index)
	}
}

// piecesOf returns what an access moves, and checks that a target could take it.
func piecesOf(t *rapid.T, a *wire.Access, local *buffer.Vector, maxPieces int) (pieces []span) {
	count, at := a.Pieces(), 0
	if count == 0 || count > maxPieces || len(a.Blocks) > 0 != (count > wire.MaxSegments) || local.Len > maxAlone || count > 1 && local.Len > maxShared {
		t.Fatalf("an access of %d bytes in %d pieces and %d segments", local.Len, count, a.Count)
	}
	for i := range count {
		segment, addr, n := a.Piece(i)
		s, buf := a.Segments[:a.Count][segment], local.Span(at, at+n)
		if len(buf) != n || addr < s.Addr || addr-s.Addr+uint64(n) > uint64(s.Len) || s.Len < 0 {
			t.Fatalf("%d bytes at %x have a buffer of %d and the segment %+v", n, addr, len(buf), s)
		}
		pieces, at = append(pieces, span{local: len(backing) - cap(buf), key: s.Key, addr: addr, size: n}), at+n
	}
	if at != local.Len {
		t.Fatalf("%d bytes there and %d here", at, local.Len)
	}
	return pieces
}

func TestCutterAgainstModel(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s, spans := drawSelection(t)
		maxPieces := rapid.SampledFrom([]int{wire.MaxSegments, wire.MaxBlocks}).Draw(t, "pieces")
		var (
			c     Cutter
			got   []span
			total int
			err   error
		)
		for err == nil && !c.Done(s) {
			var (
				a     wire.Access
				local buffer.Vector
			)
			if err = c.Cut(s, &a, &local, maxPieces); err == nil {
				got, total = append(got, piecesOf(t, &a, &local, maxPieces)...), total+local.Len
			}
		}
		for i, s := range spans {
			if s.invalid {
				wantFault(t, err, i, errno.Invalid)
				return
			}
		}
		wantFault(t, err, 0, 0)
		runs, want, empty := merged(got), merged(spans), 0
		if len(runs) != len(want) {
			t.Fatalf("%d runs, want %d", len(runs), len(want))
		}
		for i := range want {
			if runs[i] != want[i] {
				t.Fatalf("run %d is %+v, want %+v", i, runs[i], want[i])
			}
		}
		for _, s := range spans {
			empty += 1 - min(s.size, 1)
		}
		// Only an empty block, or a bound on one access, keeps neighbours apart.
		if most := len(want) + 2*empty + 2*(total/maxAlone) + 2*(len(spans)/maxVisited); len(got) > most {
			t.Fatalf("%d pieces for %d runs", len(got), len(want))
		}
	})
}

// verdict returns why a region refuses a block, or zero.
func verdict(p wire.Place, s span) errno.Code {
	end, wraps := bits.Add64(s.addr, uint64(s.size), 0)
	switch {
	case p.Served == 0:
		return errno.NoKey
	case p.Served&uint8(transport.MayWrite) == 0:
		return errno.Access
	case wraps != 0 || s.addr < p.Base || end > p.Base+uint64(p.Len):
		return errno.Fault
	}
	return 0
}

// drawPlaces returns regions that just hold their blocks, as far as regions can, and may spoil one.
func drawPlaces(t *rapid.T, spans []span) map[uint64]wire.Place {
	from, to, places := map[uint64]uint64{}, map[uint64]uint64{}, map[uint64]wire.Place{}
	for _, s := range spans {
		if first, seen := from[s.key]; !seen || s.addr < first {
			from[s.key] = s.addr
		}
		to[s.key] = max(to[s.key], s.addr+uint64(s.size), s.addr)
	}
	for key, base := range from {
		places[key] = wire.Place{Base: base, Len: int(min(to[key]-base, math.MaxInt)), Served: wire.Exists | uint8(transport.MayWrite)}
	}
	if len(spans) > 0 {
		key := spans[property.Index(t, len(spans))].key
		p := places[key]
		switch spoil := rapid.IntRange(0, 6).Draw(t, "spoil"); {
		case spoil == 3:
			p = wire.Place{}
		case spoil == 4:
			p.Served = wire.Exists | uint8(transport.MayRead)
		case spoil >= 5 && p.Len > 0:
			p.Base, p.Len = p.Base+uint64(spoil-5), p.Len-1
		}
		places[key] = p
	}
	return places
}

func TestCheckAgainstModel(t *testing.T) {
	var c Check // reused, as a transfer's is
	property.Check(t, func(t *rapid.T) {
		s, spans := drawSelection(t)
		places, mayAsk := drawPlaces(t, spans), rapid.IntRange(0, 4).Draw(t, "asks") < 4
		for c.Start(s, mayAsk); c.IsWaiting(); {
			var asked []int
			for extent, ok := c.Wants(); ok; extent, ok = c.Wants() {
				asked = append(asked, extent)
			}
			if len(asked) == 0 || len(asked) > maxAsks || !mayAsk {
				t.Fatalf("it waits for %d places", len(asked))
			}
			for _, extent := range asked {
				c.Learn(extent, new(places[s.List.Extents[extent].Key]))
			}
		}
		over, err := c.Step(s, transport.MayWrite)
		for !over {
			over, err = c.Step(s, transport.MayWrite)
		}
		for i, s := range spans {
			if s.invalid {
				wantFault(t, err, i, errno.Invalid)
				return
			} else if code := verdict(places[s.key], s); code != 0 && mayAsk {
				wantFault(t, err, i, code)
				return
			}
		}
		wantFault(t, err, 0, 0)
	})
}
