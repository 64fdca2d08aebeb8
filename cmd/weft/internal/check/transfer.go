package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-fabric/weft"
)

// A transfer is a read or write of a list of blocks. Of its refusal only the verb and traits count, unless that has a fault.
type transfer struct {
	shape shape
	grain
	refusal refusal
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
			s := script{t.refusal.needs, t.initiate, t.serve}
			operations = append(operations, operation{name + suffix, sizes, turnStyles, true, inRounds(s, s)})
			t.refusal.traits = owned
		}
	}
	for _, v := range []verb{writing, reading} {
		r := refusal{verb: v}
		for _, shape := range []shape{whole, picked, paired, strided} {
			for _, g := range grains {
				add(fmt.Sprintf("transfer-%s-%s-%s", v.word, shape, g.name), transfer{shape, g, r}, g.sizes)
			}
		}
		for i, f := range blockFaults {
			r.fault = f
			// The target checks a transfer that is one access, and the initiator one that is several.
			add("refuse-transfer-"+v.word+"-"+f.name, transfer{[]shape{whole, picked}[i%2], grains[0], r}, []int{20, 7 * 600})
		}
	}
	return operations
}

// fails reports whether this round is to. The middle one shows that the rest of the list is good.
func (t transfer) fails(s *side) bool {
	if t.refusal.name == closedRegion.name {
		return s.round == lastRound
	}
	return t.refusal.code != 0 && s.round != 1 || t.refusal.name == noRight.name
}

// data returns what the source holds, and what the destination does before and after this round.
func (t transfer) data(s *side, source weft.Flags) (before, after []byte) {
	switch {
	case t.refusal.flags&source != 0:
		return s.payload(), s.payload()
	case t.fails(s):
		return nil, nil
	}
	return nil, s.payload()
}

func (t transfer) initiate(s *side) {
	p, fails, way := t.plan(s), t.fails(s), t.refusal.flags&^weft.RMA
	before, after := t.data(s, weft.Write)
	b, regions := s.buffer(p.local, before, 0), make([]weft.RemoteRegion, p.regions)
	for i := range regions {
		regions[i] = s.hear().Region
	}
	if s.round == 0 || t.refusal.code != 0 {
		s.transfer = &weft.Transfer{Blocks: t.prepare(s, p, b, regions, fails)}
	}
	want := weft.Completion{Message: weft.Message{Len: s.Size, Flags: t.refusal.flags}}
	if fails {
		index := len(p.order) - 1
		if t.refusal.name == noRight.name || t.refusal.name == closedRegion.name {
			index = slices.IndexFunc(p.order, func(i int) bool { return p.regionOf(i) == p.regions-1 })
		}
		want.Len, want.Err = 0, &weft.BlockError{Index: index, Err: t.refusal.code}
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
	before, after := t.data(s, weft.Read)
	if t.fails(s) && t.refusal.name == closedRegion.name {
		t.refusal.traits |= revoked
	}
	s.lend(p.remote, p.regions, t.refusal.rights(), t.refusal.traits, before, after)

	// How many accesses the blocks take is not promised, but some do if and only if data moves.
	event := weft.RemoteWrite
	if t.refusal.flags&weft.Read != 0 {
		event = weft.RemoteRead
	}
	if c := s.counters[event]; c != nil && s.Size > 0 && !t.fails(s) {
		if c.Value() == s.counts[event].successes {
			s.check("counter of "+event.String(), errors.New("it has not counted the transfer"))
		}
		s.counts[event] = count{successes: c.Value()}
	}
}
