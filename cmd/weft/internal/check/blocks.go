package check

import (
	"math/rand/v2"
	"slices"

	"github.com/weft-fabric/weft"
)

// A shape is a way to name the blocks of a transfer.
type shape string

const (
	whole   shape = "whole"
	picked  shape = "pick"
	paired  shape = "pair"
	strided shape = "strided"
)

// A grain says how long blocks are.
type grain struct {
	name  string
	draw  func(*rand.Rand) int
	even  int   // the length of all, if they are strided
	sizes []int // multiples of that
}

var grains = []grain{
	{"tiny", func(r *rand.Rand) int { return r.IntN(15) }, 7, []int{0, 7 * 600}}, // more than one access takes
	{"mixed", func(r *rand.Rand) int { return r.IntN(2 << r.IntN(16)) }, 4099, []int{4099, 4099 * 24}},
	{"long", func(r *rand.Rand) int { return 32<<10 - 1 + r.IntN(64<<10) }, 65537, []int{65537, 65537 * 3}},
}

// maxRegions is more than one access can name.
const maxRegions = 5

// A plan is where the blocks of a transfer lie. Both sides make the same.
type plan struct {
	local, remote layout
	regions       int
	order         []int // in which the transfer names the blocks
}

func (t transfer) plan(s *side) (p plan) {
	random := rand.New(rand.NewPCG(s.seed, 0))
	here, there := guard, guard
	for left := s.Size; left > 0 || p.local == nil; {
		n := t.even
		if t.shape != strided {
			n = t.draw(random)
		}
		// The others are neighbors on both sides, and may merge.
		if t.shape == strided || random.IntN(4) > 0 {
			here, there = here+guard, there+guard+3
		}
		n = min(n, left)
		p.local, p.remote = append(p.local, extent{here, n}), append(p.remote, extent{there, n})
		here, there, left = here+n, there+n, left-n
	}
	if p.regions = 1; t.shape != strided {
		p.regions = min(len(p.local), maxRegions)
	}
	for i := 0; i < len(p.local) && s.Size > 0; i++ {
		p.order = append(p.order, i)
		if j := random.IntN(i + 1); random.IntN(4) == 0 {
			p.order[i], p.order[j] = p.order[j], p.order[i]
		}
	}
	return p
}

// regionOf returns the region of block i.
func (p plan) regionOf(i int) int { return ((i+1)*p.regions - 1) / len(p.remote) }

// prepare returns the list of p's blocks, which are in b and the regions. If bad, it has the transfer's fault.
func (t transfer) prepare(s *side, p plan, b buffer, regions []weft.RemoteRegion, bad bool) weft.BlockList {
	if t.shape == strided {
		stride := weft.Stride{
			Region: regions[0], Offset: p.remote[0].offset - guard,
			Size: t.even, Count: len(p.order), LocalStride: t.even + guard, RemoteStride: t.even + guard + 3,
		}
		stride.Buf, stride.Device = b.Part(b.Host[p.local[0].offset:]).Operand()
		list, err := weft.NewStridedList(stride)
		if s.check("prepare", err); s.seed>>32%2 == 0 {
			return list.Pick(p.order)
		}
		return list
	}
	var blocks, decoys []weft.Block
	var right, wrong []int // where those are, once they have been joined
	pieces := b.pieces()
	for at, i := range p.order {
		r := p.regionOf(i)
		block := weft.Block{Buf: pieces[i], Region: regions[r], Offset: p.remote[i].offset - p.remote.cut(r, p.regions)}
		if bad && at == len(p.order)-1 && t.fault.spoil != nil {
			t.fault.spoil(&block.Region, block.Region)
		}
		decoy := block
		if decoy.Offset++; t.shape == paired {
			block.Buf = b.Host[:len(block.Buf)] // the decoy has the right one
		}
		blocks, decoys = append(blocks, block), append(decoys, decoy)
		right, wrong = append(right, len(p.order)+at), append(wrong, at)
	}
	if t.shape == whole {
		return b.BlockList(blocks)
	}
	if bad && t.fault.name == badIndex.name {
		right[len(right)-1]++
	}
	list := b.BlockList(slices.Concat(decoys, blocks))
	if t.shape == paired {
		return list.Pair(wrong, right)
	}
	return list.Pick(right)
}
