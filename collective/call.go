package collective

import (
	"context"
	"fmt"

	"github.com/weft-fabric/weft"
)

// FirstTag is the lowest of the tags that groups use.
const FirstTag uint64 = 1 << 63

// Below its top bit a tag has 30 bits of the group's id, which receives match,
// and then noticeBit and a hash of the call, which they check afterwards.
const (
	noticeBit = 1 << 32 // the sender has found the group broken
	checked   = noticeBit<<1 - 1
)

// The sizes in bytes that choose among the algorithms.
const (
	// small is the most that goes by the algorithms with the fewest steps.
	small = 32 << 10
	// smallBlock is the like for what one rank has for another in Alltoall.
	smallBlock = 256
	// piece is the most that is reduced or passed on in one step. It is still in
	// the cache for the next, and bounds the scratch memory.
	piece = 512 << 10
)

type kind uint8

const (
	barrier kind = iota
	broadcast
	reduce
	allreduce
	reduceScatter
	gather
	allgather
	scatter
	allToAll
	scan
	exscan
	gatherv
	scatterv
	allgatherv
	allToAllv
	mapping
)

func (k kind) String() string {
	return [...]string{
		"barrier", "broadcast", "reduce", "allreduce", "reduce-scatter", "gather", "allgather", "scatter", "all-to-all",
		"scan", "exscan", "gatherv", "scatterv", "allgatherv", "all-to-allv", "map",
	}[k]
}

// A call is what ranks must agree on.
//
// Ranks that differ in count may choose different algorithms, and could then
// wait for each other. So an algorithm for long vectors starts with the steps of
// the one for short vectors, in empty messages, whose tags show any difference.
type call struct {
	kind  kind
	typ   weft.Datatype
	count int
	root  int
}

var typeNames = [...]string{
	weft.Int8: "int8", weft.Int16: "int16", weft.Int32: "int32", weft.Int64: "int64",
	weft.Uint8: "uint8", weft.Uint16: "uint16", weft.Uint32: "uint32", weft.Uint64: "uint64",
	weft.Float32: "float32", weft.Float64: "float64", weft.Complex64: "complex64", weft.Complex128: "complex128",
}

func (c call) String() string {
	switch c.kind {
	case barrier, mapping:
		return c.kind.String()
	case allToAllv:
		return fmt.Sprintf("%v of %v", c.kind, typeNames[c.typ])
	case gatherv, scatterv:
		return fmt.Sprintf("%v of %v with root %d", c.kind, typeNames[c.typ], c.root)
	case broadcast, reduce, gather, scatter:
		return fmt.Sprintf("%v of %d %v with root %d", c.kind, c.count, typeNames[c.typ], c.root)
	default:
		return fmt.Sprintf("%v of %d %v", c.kind, c.count, typeNames[c.typ])
	}
}

// A turn is the call that a group is in, which its views share.
type turn struct {
	call call
	tag  uint64 // of the call's messages
	step step
}

// begin starts a call, after those that have been started. Unless it fails, end must follow.
func (g *Group) begin(ctx context.Context, c call) error {
	if r := g.latest.Load(); r != nil && ctx.Value(started{g}) == nil {
		r.await(ctx)
	}
	if !g.busy.CompareAndSwap(false, true) {
		return errBusy
	}
	if err := g.err; err != nil {
		g.busy.Store(false)
		return err
	}
	g.call = c
	g.calls++
	hash := mix(mix(g.id+g.calls, uint64(c.count)), uint64(c.root)<<16|uint64(c.typ)<<8|uint64(c.kind))
	g.tag = FirstTag | g.id&^checked | hash>>32
	if err := checkRank(c.root, g.Size()); err != nil {
		return g.end(err)
	}
	return nil
}

// end finishes a call that has had the given outcome.
func (g *Group) end(err error) error {
	if err != nil {
		err = g.fail(err)
	}
	g.step.out.Buf, g.step.in.Buf = nil, nil
	g.busy.Store(false)
	return err
}

// mix adds x to the hash h.
func mix(h, x uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	h = (h + golden) * golden
	h = (h ^ h>>32 ^ x) * golden
	return (h ^ h>>29) * golden
}
