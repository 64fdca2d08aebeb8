package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-fabric/weft"
)

// A transfer is an access to a list of blocks.
type transfer struct {
	shape shape
	grain
	access
}

var (
	badIndex = fault{name: "index", code: weft.ErrInvalid}
	// These spoil the last block, or the last region, so that the others would do.
	blockFaults = []fault{
		faults[0], noRight, closedRegion, badIndex,
		{"overrun", weft.ErrRange, func(last *weft.RemoteRegion, whole weft.RemoteRegion) { last.Addr += uint64(whole.Len) + 1 }},
	}
)

func transferOperations() (operations []operation) {
	add := func(name string, t transfer, sizes []int) {
		for _, suffix := range []string{"", "-mapped"} {
			s := t.script()
			operations = append(operations, operation{name + suffix, sizes, turnStyles, true, inRounds(s, s)})
			t.traits = owned
		}
	}
	for _, v := range []verb{writing, reading} {
		for _, shape := range []shape{whole, picked, paired, strided} {
			for _, g := range grains {
				add(fmt.Sprintf("transfer-%s-%s-%s", v.word, shape, g.name), transfer{shape, g, access{verb: v}}, g.sizes)
			}
		}
		for i, f := range blockFaults {
			// The target checks a transfer that is one access, and the initiator one that is several.
			add("refuse-transfer-"+v.word+"-"+f.name, transfer{[]shape{whole, picked}[i%2], grains[0], access{v, 0, f}}, []int{20, 7 * 600})
		}
	}
	return operations
}

func (t transfer) script() script { return script{t.needs, t.initiate, t.serve} }

// fails reports whether this round is to. The middle one shows that the rest of the list is good.
func (t transfer) fails(s *side) bool {
	if t.fault.name == closedRegion.name {
		return s.round == lastRound
	}
	return t.fault.code != 0 && s.round != 1 || t.fault.name == noRight.name
}

func (t transfer) initiate(s *side) {
	p, fails, way := t.plan(s), t.fails(s), t.flags&^weft.RMA
	before, after := t.data(s, fails)
	b, regions := s.buffer(p.local, before, 0), make([]weft.RemoteRegion, p.regions)
	for i := range regions {
		regions[i] = s.hear().Region
	}
	if s.round == 0 || t.fault.code != 0 {
		s.transfer = &weft.Transfer{Blocks: t.prepare(s, p, b, regions, fails)}
	}
	want := weft.Completion{Message: weft.Message{Len: s.Size, Flags: t.flags}}
	if fails {
		index := len(p.order) - 1
		if t.fault.name == noRight.name || t.fault.name == closedRegion.name {
			index = slices.IndexFunc(p.order, func(i int) bool { return p.regionOf(i) == p.regions-1 })
		}
		want.Len, want.Err = 0, &weft.BlockError{Index: index, Err: t.fault.code}
	}
	// A notice stands in for the signal. One that follows a failure is left over at the target.
	notifies := s.round != 1
	aim := func(op *weft.Op) *weft.Transfer {
		x := s.transfer
		if x.Peer, x.Flags, x.Context, x.Notify = op.Peer, op.Flags|way, op.Context, nil; notifies {
			x.Notify = new(weft.Op)
		}
		return x
	}
	post := func(op *weft.Op) error { return s.ep.PostTransfer(aim(op)) }
	block := func(ctx context.Context, op *weft.Op) (weft.Message, error) {
		return weft.Message{}, s.ep.Transfer(ctx, aim(op))
	}
	s.start(call{"transfer", way, post, block}, weft.Op{}, want)
	if s.await(); s.transfer.Moved() != want.Len {
		s.check("progress", fmt.Errorf("%d bytes instead of %d", s.transfer.Moved(), want.Len))
	}
	if s.verify("local blocks", b, after); fails || !notifies {
		s.signal(0)
	}
}

func (t transfer) serve(s *side) {
	p := t.plan(s)
	t.lend(s, p.remote, p.regions, t.rights(), t.fails(s))

	// How many accesses the blocks take is not promised, but some do if and only if data moves.
	if c := s.counters[t.event]; c != nil && s.Size > 0 && !t.fails(s) {
		if c.Value() == s.counts[t.event].successes {
			s.check("counter of "+t.event.String(), errors.New("it has not counted the transfer"))
		}
		s.counts[t.event] = count{successes: c.Value()}
	}
}
