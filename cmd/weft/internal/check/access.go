package check

import (
	"context"

	"github.com/weft-fabric/weft"
)

const (
	writeCaps = weft.CapRMA | weft.CapWrite | weft.CapRemoteWrite
	readCaps  = weft.CapRMA | weft.CapRead | weft.CapRemoteRead
	maxBlocks = 2000
)

// A verb is a kind of access.
type verb struct {
	word  string
	flags weft.Flags // of its completion
	event weft.Flags // that it counts as at the target
	needs weft.Caps
	long  int // a size at which it is refused also in a mapped region
}

var (
	writing  = verb{"write", weft.RMA | weft.Write, weft.RemoteWrite, writeCaps, 64<<10 + 1}
	reading  = verb{"read", weft.RMA | weft.Read, weft.RemoteRead, readCaps, 64<<10 + 1}
	updating = verb{"atomic", weft.Atomic | weft.Read, weft.RemoteRead, atomicCaps, atomicLimit} // only with a fault; see update
)

// An access moves the case's data to or from a region. With a fault it is to fail, and change nothing at either side.
type access struct {
	verb
	traits traits
	fault  fault
}

func (v verb) with(t traits) script { return access{verb: v, traits: t}.script() }
func (a access) script() script     { return script{a.needs, a.initiate, a.serve} }

func accessOperations() []operation {
	row := func(name string, v verb, t traits) operation { return t.row(name, v.with(t)) }
	return []operation{
		row("write", writing, 0),
		row("write-data", writing, withData),
		row("write-inject", writing, injected),
		row("write-fence", writing, fenced),
		row("write-segments", writing, scattered|virtual),
		row("write-blocks", writing, inBlocks),
		row("write-alloc", writing, allocated),
		row("read", reading, 0),
		row("read-segments", reading, scattered|virtual),
		row("read-blocks", reading, inBlocks),
		row("read-alloc", reading, allocated),
	}
}

// layouts returns how the case's data lies at the initiator and in the region.
func (a access) layouts(s *side) (local, remote layout) {
	switch tx := s.ep.Info().Tx; {
	case a.traits&scattered != 0:
		return newLayout(^s.seed, s.Size, tx.IOVLimit, 1), s.layout(tx.RMAIOVLimit)
	case a.traits&inBlocks != 0:
		l := s.layout(min(2+s.Size/8, maxBlocks))
		return l, l
	case a.fault.name == misaligned.name:
		return s.layout(1), layout{{guard + 8, s.Size}} // with room to slip back
	case a.traits&aligned != 0 || a.verb == updating:
		return s.layout(1), newLayout(s.seed, s.Size, 1, 8)
	case a.fault.code != 0:
		return s.layout(1), s.layout(min(2, tx.RMAIOVLimit))
	}
	return newLayout(^s.seed, s.Size, 1, 1), s.layout(1)
}

// data returns what this side's memory holds before and after the access.
func (v verb) data(s *side, fails bool) (before, after []byte) {
	source := target
	if v == writing {
		source = initiator
	}
	switch {
	case s.role == source:
		return s.payload(), s.payload()
	case fails:
		return nil, nil
	}
	return nil, s.payload()
}

// signal ends the target's wait. It is a message on the link under test, since
// one that follows an access is promised to find the data in place.
func (s *side) signal(flags weft.Flags) {
	s.start(s.sendCall(), weft.Op{Flags: flags}, weft.Completion{Message: weft.Message{Flags: weft.Send | weft.Untagged}})
}

// segments returns the places of l's pieces in a region that lend has made.
func (l layout) segments(r weft.RemoteRegion) []weft.RemoteRegion {
	segments := make([]weft.RemoteRegion, len(l))
	for i, e := range l {
		segments[i] = r.Slice(e.offset-guard, e.len)
	}
	return segments
}

// accessCall returns the read or write of the segments.
func (s *side) accessCall(t traits, event weft.Flags, segments []weft.RemoteRegion) call {
	name, post, one, many := "write", s.ep.PostWrite, s.ep.WriteOp, s.ep.WriteBlocks
	if event == weft.Read {
		name, post, one, many = "read", s.ep.PostRead, s.ep.ReadOp, s.ep.ReadBlocks
	}
	block := func(ctx context.Context, op *weft.Op) (weft.Message, error) {
		if t&inBlocks == 0 {
			return weft.Message{}, one(ctx, op, segments...)
		}
		blocks := make([]weft.Block, len(segments))
		for i, segment := range segments {
			blocks[i] = weft.Block{Buf: op.Bufs[i], Region: segment.Slice(-i, 0), Offset: i}
		}
		return weft.Message{}, many(ctx, op.Peer, blocks)
	}
	return call{name, event, func(op *weft.Op) error { return post(op, segments...) }, block}
}

func (a access) initiate(s *side) {
	local, remote := a.layouts(s)
	before, after := a.data(s, a.fault.code != 0)
	b, region := s.buffer(local, before, a.traits), s.hear().Region
	segments := remote.segments(region)
	if a.fault.spoil != nil {
		a.fault.spoil(&segments[len(segments)-1], region)
	}
	want := weft.Completion{Message: weft.Message{Len: s.Size, Flags: a.flags}}
	if a.fault.code != 0 {
		want.Len, want.Err = 0, a.fault.code
	}
	switch a.verb {
	case writing:
		s.transmit(a.traits, s.accessCall(a.traits, weft.Write, segments), b, b.op(a.traits.flags()), want)
	case reading:
		s.start(s.accessCall(a.traits, weft.Read, segments), b.op(0), want)
		s.await()
		s.verify("data read", b, after)
	case updating:
		operand := s.buffer(local, s.payload(), 0)
		sum := weft.Update{Op: weft.AtomicSum, Type: weft.Uint64, Operand: operand.bytes(), Old: b.bytes()}
		s.start(s.atomicCall(sum, segments), weft.Op{}, want)
		s.await()
		s.verify("old values", b, after)
		s.verify("source", operand, s.payload())
	}
	if a.traits&fenced == 0 {
		s.signal(0) // after a refusal, it shows that the link has survived
	}
}

func (a access) serve(s *side) {
	_, remote := a.layouts(s)
	rights, fails := a.event, s.overInjected(a.traits) // the least rights that do
	if a.fault.code != 0 {
		rights, fails = a.rights(), true
	}
	if !fails {
		s.count(a.event, false)
	}
	if a.traits&withData != 0 {
		m := weft.Message{From: s.peer, Len: s.Size, Data: s.remoteData(), Flags: weft.RMA | weft.RemoteWrite | weft.RemoteData}
		s.due = append(s.due, weft.Completion{Message: m})
	}
	a.lend(s, remote, 1, rights, fails)
}

// lend is [side.lend] with a's data. It closes the last region if that is why a fails.
func (a access) lend(s *side, l layout, n int, rights weft.Flags, fails bool) {
	if fails && a.fault.name == closedRegion.name {
		a.traits |= revoked
	}
	before, after := a.data(s, fails)
	s.lend(l, n, rights, a.traits, before, after)
}
