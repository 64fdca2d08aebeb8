package interop

import (
	"fmt"
	"hash/fnv"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// regionSeed is that of the pattern in a new region, and its key where C lets the program choose.
const regionSeed = 0xa1b2c3d4e5f60718

// A scatter is the lengths of an access's segments. They lie in their region in
// reverse order, with a gap on each side.
type scatter []int

const gap = 5

// The small ones lie on both sides of the points at which either library changes its method.
var (
	smallScatters = []scatter{{1}, {0}, {8192}, {8193}, {9001}, {3, 100}, {1, 2, 3, 4}, {20000, 1, 9000}}
	largeScatters = map[string]scatter{"-": {70000, 1, 256 << 10, 9000}, "d": {2<<20 + 1}, "c": {256<<10 + 1}}
)

func (s scatter) total() (n int) {
	for _, length := range s {
		n += length
	}
	return n
}

func (s scatter) regionSize() int { return s.total() + gap*(len(s)+1) }

// fresh returns what a region for s holds at first.
func (s scatter) fresh() []byte { return pattern(regionSeed, s.regionSize()) }

func (s scatter) in(region weft.RemoteRegion) []weft.RemoteRegion {
	var segments []weft.RemoteRegion
	for i, length := range s {
		segments = append(segments, region.Slice(gap*(len(s)-i)+s[i+1:].total(), length))
	}
	return segments
}

// gathered returns what a read of a fresh region gets.
func (s scatter) gathered() (b []byte) {
	mem := s.fresh()
	for _, segment := range s.in(weft.RemoteRegion{}) {
		b = append(b, mem[segment.Addr:][:segment.Len]...)
	}
	return b
}

// written returns a fresh region after a write of b.
func (s scatter) written(b []byte) []byte {
	mem := s.fresh()
	for _, segment := range s.in(weft.RemoteRegion{}) {
		b = b[copy(mem[segment.Addr:][:segment.Len], b):]
	}
	return mem
}

func digest(b []byte) string {
	h := fnv.New64a()
	_, _ = h.Write(b)
	return fmt.Sprint(h.Sum64())
}

func accessCommand(verb string, x transfer, segments ...weft.RemoteRegion) string {
	command := fmt.Sprintf("%s %s %d %d", verb, x.how, x.seed(), ^x.seed())
	for _, s := range segments {
		command += fmt.Sprintf(" %d %d %d", s.Key, s.Addr, s.Len)
	}
	return command
}

// region has C make a fresh one for s.
func (p *program) region(s scatter) weft.RemoteRegion {
	p.t.Helper()
	r := weft.RemoteRegion{Len: s.regionSize()}
	p.tell(fmt.Sprintf("region %d %d", uint64(regionSeed), r.Len))
	line := p.line()
	if _, err := fmt.Sscanf(line, "region %d %d", &r.Key, &r.Addr); err != nil {
		p.t.Fatalf("the peer says %q", line)
	}
	return r
}

// cAccesses has C read a Go region and then write it.
func (p pair) cAccesses(r rig, s scatter, how string) {
	p.n.t.Helper()
	x, mem := transfer{how, s.total()}, s.fresh()
	body := pattern(x.seed(), x.size)
	region := p.n.register(mem, readWrite, &weft.RegionOptions{Virtual: r.addressing == "virtual"})
	segments := s.in(region.Remote())
	p.c.ask(accessCommand("read", x, segments...), digest(s.gathered()))
	p.c.ask(accessCommand("write", x, segments...), digest(body))
	if x.has("d") {
		p.n.wantWritten(p.peer, ^x.seed(), x.size)
	} else if !x.has("c") {
		p.toWeft(transfer{"-", 1}) // which comes after the write
	}
	expect.OK(p.n.t, region.Close())
	wantBytes(p.n.t, mem, s.written(body))
	p.n.wantNoCompletion()
}

// weftAccesses reads a C region and then writes it, from buffers that are cut elsewhere than the segments.
func (p pair) weftAccesses(s scatter, how string) {
	t, x := p.n.t, transfer{how, s.total()}
	t.Helper()
	segments, buf := s.in(p.c.region(s)), make([]byte, x.size)
	bufs := slices.Collect(slices.Chunk(buf, x.size/3+1))
	expect.OK(t, p.n.ReadOp(expect.Context(t), &weft.Op{Peer: p.peer, Bufs: bufs}, segments...))
	wantBytes(t, buf, s.gathered())

	op := x.op(p.peer)
	op.Bufs = bufs
	copy(buf, pattern(x.seed(), x.size))
	expect.OK(t, p.n.PostWrite(&op, segments...))
	if c := p.n.reap(0, nil); c.Flags != weft.RMA|weft.Write {
		t.Fatalf("the write completes with %v", c.Flags)
	}
	if p.c.ask("digest", digest(s.written(buf))); x.has("d") {
		p.c.ask("written", fmt.Sprintf("written %d %d", op.Data, x.size))
	}
}

// weftMovesBlocks reads and writes more blocks of a C region than one of its accesses has segments.
func (p pair) weftMovesBlocks() {
	t, s := p.n.t, slices.Concat(slices.Repeat(scatter{100, 0, 1, 9001}, 50), scatter{300 << 10, 7})
	t.Helper()
	buf := make([]byte, s.total())
	var blocks []weft.Block
	rest := buf
	for _, segment := range s.in(p.c.region(s)) {
		blocks, rest = append(blocks, weft.Block{Buf: rest[:segment.Len], Region: segment}), rest[segment.Len:]
	}
	expect.OK(t, p.n.ReadBlocks(expect.Context(t), p.peer, blocks))
	wantBytes(t, buf, s.gathered())
	copy(buf, pattern(1, len(buf)))
	expect.OK(t, p.n.WriteBlocks(expect.Context(t), p.peer, blocks))
	p.c.ask("digest", digest(s.written(buf)))

	x := transfer{"-", 64}
	notice := x.op(p.peer)
	notice.Buf = pattern(x.seed(), x.size)
	copy(buf, pattern(2, len(buf)))
	expect.OK(t, p.n.PostTransfer(&weft.Transfer{Blocks: weft.NewBlockList(blocks), Peer: p.peer, Flags: weft.Write, Notify: &notice}))
	p.cReceives(x)
	p.c.ask("digest", digest(s.written(buf)))
}

func (p pair) sweepAccesses(r rig) {
	p.n.t.Helper()
	p.weftMovesBlocks()
	for how, large := range largeScatters {
		for _, s := range append(slices.Clip(smallScatters), large) {
			p.cAccesses(r, s, how)
			p.weftAccesses(s, how)
		}
	}
}

func rdmAccesses(t *testing.T, r rig) { r.rdmPair(t).sweepAccesses(r) }
func msgAccesses(t *testing.T, r rig) { r.msgPair(t).sweepAccesses(r) }

// Each refusal costs the connection, and the next access dials again.
func rdmRefusedAccesses(t *testing.T, r rig) {
	p, s := r.rdmPair(t), scatter{8}
	x, mem := transfer{"c", 8}, s.fresh()
	ours, theirs := p.n.register(mem, readWrite, nil), p.c.region(s)
	for _, spoil := range []func(weft.RemoteRegion) weft.RemoteRegion{
		func(r weft.RemoteRegion) weft.RemoteRegion { r.Key++; return r.Slice(0, x.size) },
		func(r weft.RemoteRegion) weft.RemoteRegion { return r.Slice(r.Len-x.size+1, x.size) },
	} {
		wantHungUp(t, p.n.Write(expect.Context(t), p.peer, spoil(theirs), 0, make([]byte, x.size)))
		wantHungUp(t, p.n.Read(expect.Context(t), p.peer, spoil(theirs), 0, make([]byte, x.size)))
		p.c.ask("digest", digest(s.fresh()))
		p.c.ask(accessCommand("write", x, spoil(ours.Remote())), "failed")
		p.c.ask(accessCommand("read", x, spoil(ours.Remote())), "failed")
	}
	expect.OK(t, ours.Close())
	wantBytes(t, mem, s.fresh())
	p.weftAccesses(s, "-")
	p.cAccesses(r, s, "-")
}
