package rma

import (
	"bytes"
	"testing"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A server counts the recalls that it is told of.
type server struct {
	Cache
	recalls int
}

func (s *server) Recall(r *Region, closed bool) {
	if s.recalls++; closed {
		s.Drop(r)
	}
}

func newServer() *server {
	s := new(server)
	s.Server = s
	return s
}

func added(t *testing.T, table *Table, r *Region) *Region {
	if err := table.Add(r, true); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestResolve(t *testing.T) {
	s, table := newServer(), new(Table)
	added(t, table, &Region{Mem: memory.Run{Host: make([]byte, 64)}, Key: 1, Base: 1000, Rights: transport.MayRead | transport.MayWrite})
	added(t, table, &Region{Mem: memory.Run{Host: make([]byte, 64)}, Key: 2, Rights: transport.MayRead})
	for name, test := range map[string]struct {
		verb   wire.Verb
		op     atomics.Op
		at     wire.Segment
		brings int
		want   errno.Code
	}{
		"write":             {verb: wire.Write, at: wire.Segment{Key: 1, Addr: 1056, Len: 8}, brings: 8},
		"past the end":      {verb: wire.Write, at: wire.Segment{Key: 1, Addr: 1057, Len: 8}, brings: 8, want: errno.Fault},
		"before the base":   {verb: wire.Read, at: wire.Segment{Key: 1, Addr: 999, Len: 1}, want: errno.Fault},
		"too few bytes":     {verb: wire.Write, at: wire.Segment{Key: 1, Addr: 1000, Len: 8}, brings: 7, want: errno.Invalid},
		"no such key":       {verb: wire.Read, at: wire.Segment{Key: 3}, want: errno.NoKey},
		"read only":         {verb: wire.Write, at: wire.Segment{Key: 2}, want: errno.Access},
		"atomic read":       {verb: wire.Fetch, op: atomics.Read, at: wire.Segment{Key: 2, Len: 8}},
		"fetch that writes": {verb: wire.Fetch, op: atomics.Sum, at: wire.Segment{Key: 2, Len: 8}, brings: 8, want: errno.Access},
		"misaligned":        {verb: wire.Atomic, op: atomics.Sum, at: wire.Segment{Key: 1, Addr: 1004, Len: 8}, brings: 8, want: errno.Invalid},
	} {
		a := wire.Access{Verb: test.verb, Op: uint8(test.op), Type: uint8(atomics.Uint64), Count: 1}
		a.Segments[0] = test.at
		if got := new(Target).Resolve(&s.Cache, table, &a, test.brings, new(buffer.Vector)); got != test.want {
			t.Errorf("%s: %v, want %v", name, got, test.want)
		}
	}
}

func TestApplySpansSegments(t *testing.T) {
	mem, v := []byte{1, 2, 3, 4}, new(buffer.Vector)
	v.Set(mem[3:], [][]byte{mem[:2]})
	old := Apply(&wire.Access{Verb: wire.Fetch, Op: uint8(atomics.Sum), Type: uint8(atomics.Uint8)}, v, []byte{10, 20, 30}, false)
	if !bytes.Equal(old.B, []byte{4, 1, 2}) || !bytes.Equal(mem, []byte{21, 32, 3, 14}) {
		t.Errorf("old values %v, and new %v", old.B, mem)
	}
}

func TestCacheKeepsDomainsApartAndHearsOfAClose(t *testing.T) {
	s, idle, one, other := newServer(), newServer(), new(Table), new(Table)
	r, twin := added(t, one, &Region{Key: 1}), added(t, other, &Region{Key: 1})
	if s.Find(one, 1) != r || s.Find(other, 1) != twin || idle.Find(one, 1) != r {
		t.Fatal("a key led to the wrong region")
	}
	idle.Clear()
	if err := r.Close(); err != nil || s.recalls != 1 || idle.recalls != 0 || s.Find(one, 1) != nil || s.Find(other, 1) != twin {
		t.Errorf("Close: %v, with %d and %d recalls", err, s.recalls, idle.recalls)
	}
}
