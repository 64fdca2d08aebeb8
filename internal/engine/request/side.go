package request

import (
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/engine/complete"
)

// Limits describe one direction.
type Limits struct {
	Size     int
	IOVLimit int
}

// Rules are what an endpoint's requests are held to.
type Rules struct {
	Caps       Flags // the kinds of operation, their directions and MultiRecv
	InjectSize int
	Prefix     int // bytes at the start of each buffer that are no part of the message
	Datagrams  bool
}

// A Side is one direction of an endpoint. Once that is enabled, it is guarded by its worker's lock.
type Side struct {
	Usual   Usual
	Used    int            // places in its queue
	Sink    *complete.Sink // nil while it takes no requests
	Reports Flags          // Report, unless its binding is selective
	Events  Flags          // that are its own, of those that a counter can be bound to

	Shared   *SharedTx // stands in for the limit of the queue, and for Used
	Reserved bool      // the next request has its room already

	limits  Limits
	rules   Rules
	allowed Flags // of messages; none while it takes no requests
	shut    error // why it never will again
}

// NewSides returns those of an endpoint, which are yet to be opened.
func NewSides(rules Rules, txLimits, rxLimits Limits) (tx, rx Side) {
	return Side{Events: Send | Read | Write, limits: txLimits, rules: rules}, Side{Events: Recv | RemoteRead | RemoteWrite, limits: rxLimits, rules: rules}
}

// Open has s take the requests that its endpoint is capable of, unless it is shut.
func (s *Side) Open(sink *complete.Sink, selective bool) {
	if s.Sink = sink; !selective {
		s.Reports = Report
	}
	switch caps := s.rules.Caps; {
	case s.shut != nil:
	case caps&s.Events&Send != 0:
		s.allow(sendFlags &^ (Kinds &^ caps))
	case caps&s.Events&Recv != 0:
		s.allow(recvFlags &^ ((Kinds | MultiRecv) &^ caps))
	}
}

// Unbind undoes Open.
func (s *Side) Unbind() {
	s.Sink = nil
	s.allow(0)
}

// Shut has s refuse all further requests with the given error.
func (s *Side) Shut(why error) {
	s.shut = why
	s.allow(0)
}

func (s *Side) allow(flags Flags) { s.allowed, s.Usual = flags, Usual{} }

// Room returns how many more requests can be posted.
func (s *Side) Room() int {
	if s.Shared != nil {
		return max(int(s.Shared.room.Load()), 0)
	}
	return s.limits.Size - s.Used
}

// IsFull reports whether the next has to be tried again.
func (s *Side) IsFull() bool { return s.Room() <= 0 && !s.Reserved }

// Take takes a place in the queue.
func (s *Side) Take() {
	if s.Used++; s.Shared != nil {
		s.Shared.room.Add(-1)
	}
}

// Give undoes Take.
func (s *Side) Give() {
	if s.Used--; s.Shared != nil {
		s.Shared.room.Add(1)
	}
}

// reporting returns flags with Report set if success is to make an entry.
func (s *Side) reporting(flags Flags) Flags {
	if flags&Silent != 0 {
		return flags &^ Report
	}
	return flags | s.Reports
}

// A SharedTx is a transmit queue that several endpoints take their room from.
type SharedTx struct{ room atomic.Int64 }

// NewSharedTx returns a queue of the given size.
func NewSharedTx(size int) *SharedTx {
	t := new(SharedTx)
	t.room.Store(int64(size))
	return t
}
