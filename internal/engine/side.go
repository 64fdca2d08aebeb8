package engine

import (
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// Limits describe one direction.
type Limits struct {
	Size     int
	IOVLimit int
}

// A side is one direction of an endpoint.
type side struct {
	Limits
	events Flags // those of counterEvents that are its own
	bound  binding

	allowed  Flags // of messages; none while the endpoint takes no requests
	usual    usual
	used     int
	shared   *SharedTx      // stands in for Size and used
	reserved bool           // the next request has its room already
	sink     *complete.Sink // nil while it takes no requests
	reports  Flags          // Report, unless the binding is selective
}

// usual remembers the last request that a side has admitted, and that needed nothing special.
// Most are like the one before, and need no more checks than that. The zero value is like none.
type usual struct {
	asked, defaults Flags  // as given
	flags           Flags  // as in effect
	noTag           uint64 // the bits that a tag must not have
	size            int    // of the queue

	queues *queues // of a receive

	// Of a send.
	kind    wire.Flags
	header  uint8
	longest int
}

// remember makes r the usual request. Room in a shared queue is never taken for granted.
func (s *side) remember(r *Request, defaults, flags Flags) {
	if s.usual = (usual{asked: r.Flags, defaults: defaults, flags: flags, noTag: noTag(flags)}); s.shared == nil {
		s.usual.size = s.Size
	}
}

// isUsual reports whether r is like the last request, is plain, and has room.
func (s *side) isUsual(r *Request, defaults Flags) bool {
	return uint64(defaults^s.usual.defaults)|s.usual.differs(r) == 0 && s.used < s.usual.size
}

// differs returns zero if r, under the same defaults, is like u and plain.
func (u *usual) differs(r *Request) uint64 {
	return uint64(r.Flags^u.asked) | (r.Tag|r.Ignore)&u.noTag | uint64(len(r.Bufs)|memory.LenOf(&r.Device)) | sys.Address(r.Counter)
}

// allow sets the flags that requests may have.
func (s *side) allow(flags Flags) { s.allowed, s.usual = flags, usual{} }

func (s *side) room() int {
	if s.shared != nil {
		return max(int(s.shared.room.Load()), 0)
	}
	return s.Size - s.used
}

func (s *side) full() bool { return s.room() <= 0 && !s.reserved }

func (s *side) take() {
	if s.used++; s.shared != nil {
		s.shared.room.Add(-1)
	}
}

func (s *side) give() {
	if s.used--; s.shared != nil {
		s.shared.room.Add(1)
	}
}

// reporting returns flags with Report set if success is to make an entry.
func (s *side) reporting(flags Flags) Flags {
	if flags&Silent != 0 {
		return flags &^ Report
	}
	return flags | s.reports
}
