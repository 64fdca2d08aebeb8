package engine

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

	allowed   Flags // of messages; none while the endpoint takes no requests
	used      int
	shared    *SharedTx // stands in for Size and used
	reserved  bool      // the next request has its room already
	sink      *sink     // nil while it takes no requests
	selective bool
}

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
	switch {
	case flags&Silent != 0:
		return flags &^ Report
	case s.selective:
		return flags
	}
	return flags | Report
}
