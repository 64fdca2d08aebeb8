package suite

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// A transferCase is a way for blocks to go, and the memory that they have at the target.
type transferCase struct {
	kind
	way       weft.Flags // Read or Write
	allocated bool
}

func transferCases(k kind) []transferCase {
	return []transferCase{{k, weft.Write, false}, {k, weft.Read, false}, {k, weft.Write, true}, {k, weft.Read, true}}
}

func (x transferCase) String() string {
	return fmt.Sprintf("write=%t,allocated=%t", x.way == weft.Write, x.allocated)
}

// transferEach runs test with each case on every fabric. The endpoint types take turns.
// The race detector gets one case of a fabric that repeats another.
func transferEach(t *testing.T, test func(*testing.T, transferCase)) {
	t.Helper()
	eachRDM(t, func(t *testing.T, k kind) {
		for i, x := range transferCases(k) {
			if (i == 1 || i == 2) != k.repeats {
				x.typ = weft.MSG
			}
			if i == 0 || !k.repeats || !testenv.Race {
				t.Run(x.String(), func(t *testing.T) { test(t, x) })
			}
		}
	})
}

func (x transferCase) region(t testing.TB, n *node, size int, rights weft.Flags) *weft.Region {
	t.Helper()
	if x.allocated {
		return closing(t, must(n.domain.AllocRegion(size, rights))(t))
	}
	return n.register(t, make([]byte, size), rights, nil)
}

// ends returns the memory that the bytes go to, and that which they come from.
func (x transferCase) ends(local, remote []byte) (dst, src []byte) {
	if x.way == weft.Read {
		return local, remote
	}
	return remote, local
}

// endless returns a transfer that moves all of buf over and over, and so is under way whenever something happens to it.
func (x transferCase) endless(t testing.TB, n *node, buf []byte, r weft.RemoteRegion) *weft.Transfer {
	list := must(weft.NewStridedList(weft.Stride{Buf: buf, Region: r, Size: len(buf), Count: math.MaxInt32}))(t)
	return &weft.Transfer{Blocks: list, Peer: n.peer, Flags: x.way, Notify: &weft.Op{Tag: faultLast, Flags: weft.Tagged}}
}

// transferSizes are those of a block that shares its frame, and of one that is an access of its own.
var transferSizes = []int{4 << 10, 512 << 10}

func transferAwaitMoved(t testing.TB, tr *weft.Transfer, moreThan int) {
	t.Helper()
	eventually(t, "blocks move", func() bool { return tr.Moved() > moreThan })
}

// A transferSpan is a block, by where it lies in a transferRig.
type transferSpan struct{ local, region, offset, size int }

// transferSpaced returns count blocks with a gap after each. They take turns among the regions.
func transferSpaced(count, size, regions int) (spans []transferSpan) {
	for i := range count {
		spans = append(spans, transferSpan{(count - 1 - i) * (size + 1), i % regions, i / regions * (size + 3), size})
	}
	return spans
}

// A transferRig is two nodes, with a buffer at a and regions at b.
type transferRig struct {
	transferCase
	a, b    *node
	local   []byte
	regions []*weft.Region
	seed    uint64
}

// rig returns memory that just holds the spans.
func (x transferCase) rig(t testing.TB, a, b *node, spans []transferSpan) *transferRig {
	t.Helper()
	local, remote, regions := 0, 0, 0
	for _, s := range spans {
		local, remote, regions = max(local, s.local+s.size), max(remote, s.offset+s.size), max(regions, s.region+1)
	}
	r := &transferRig{transferCase: x, a: a, b: b, local: make([]byte, local)}
	for range regions {
		r.regions = append(r.regions, x.region(t, b, remote, readWrite))
	}
	return r
}

func (r *transferRig) blocks(spans []transferSpan) (blocks []weft.Block) {
	for _, s := range spans {
		blocks = append(blocks, weft.Block{Buf: r.local[s.local:][:s.size], Region: r.regions[s.region].Remote(), Offset: s.offset})
	}
	return blocks
}

func (r *transferRig) transfer(spans []transferSpan) *weft.Transfer {
	return &weft.Transfer{Blocks: weft.NewBlockList(r.blocks(spans)), Peer: r.a.peer, Flags: r.way}
}

// expect gives all memory new contents. It returns the length of the spans, and
// a function that checks that those have moved and that nothing else has changed.
func (r *transferRig) expect(t testing.TB, spans []transferSpan) (total int, verify func()) {
	all := [][]byte{r.local}
	for _, region := range r.regions {
		all = append(all, region.Bytes())
	}
	want := make([][]byte, len(all))
	r.b.observe()
	for i, mem := range all {
		r.seed++
		want[i] = faultPattern(r.seed, len(mem))
		copy(mem, want[i])
	}
	r.b.observe()
	for _, s := range spans {
		total += copy(r.ends(want[0][s.local:][:s.size], want[1+s.region][s.offset:][:s.size]))
	}
	return total, func() {
		t.Helper()
		for i, mem := range all {
			r.b.wantMemory(t, mem, want[i])
		}
	}
}

// move posts tr, whose blocks must be the spans.
func (r *transferRig) move(t testing.TB, tr *weft.Transfer, spans []transferSpan) {
	t.Helper()
	total, verify := r.expect(t, spans)
	tr.Context++
	check(t, r.a.PostTransfer(tr))
	c := r.a.next(t, tr.Context)
	check(t, c.Err)
	wantEqual(t, "flags", c.Flags, weft.RMA|r.way)
	wantEqual(t, "length", c.Len, total)
	wantEqual(t, "moved", tr.Moved(), total)
	verify()
	r.a.wantQuiet(t)
}

// transferInk is written to memory that has been handed back. No transfer has it to move.
const transferInk = 0xA5

func transferFill(b []byte, with byte) { copy(b, bytes.Repeat([]byte{with}, len(b))) }

func transferWantInk(t testing.TB, what string, b []byte, count int) {
	t.Helper()
	wantEqual(t, "bytes of ink in "+what, bytes.Count(b, []byte{transferInk}), count)
}
