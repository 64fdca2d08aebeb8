package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

type kind string

const (
	sending      kind = "send"
	accessing    kind = "access"
	receiving    kind = "receive"
	shuttingDown kind = "shutdown"
)

// An op is what the checker knows of one operation.
type op struct {
	engine.Request
	kind   kind
	number int // rises in the order of posting
	e      *endpoint
	peer   *seat  // nil for a receive from anyone
	buf    []byte // what Buf or Bufs cover

	blocking  bool
	interrupt context.CancelFunc // of a blocking call
	canceled  bool
	orphaned  bool // its peer has been removed from the address vector
	ended     bool
	failure   *engine.Failure
	removals  int // of its endpoint, when it was posted

	message     // of a send
	reach       // of an access
	claimed *op // the send that a claim is on
}

func (o *op) String() string {
	peer := "anyone"
	if o.peer != nil {
		peer = o.peer.name
	}
	return fmt.Sprintf("#%d (%s by %v with %s, %d bytes, flags %#x, tag %d^%d)",
		o.number, o.kind, o.e, peer, len(o.buf), uint64(o.Flags), o.Tag, int64(o.Ignore))
}

func (o *op) is(flags engine.Flags) bool { return o.Flags&flags != 0 }

// hadNoEffect reports whether the engine has said so.
func (o *op) hadNoEffect() bool { return o.failure != nil && !o.failure.Committed }

// newOp returns an op that is to be posted before anything else happens.
func (s *schedule) newOp(k kind, e *endpoint, peer *seat, flags engine.Flags) *op {
	if len(s.ops) == len(s.mem.ops) {
		s.mem.ops = append(s.mem.ops, new(op))
	}
	o := s.mem.ops[len(s.ops)]
	*o = op{kind: k, number: len(s.ops) + 1, e: e, peer: peer, removals: e.removals}
	if o.Flags, o.Context = flags, uint64(len(s.byContext)); peer != nil {
		o.Peer = s.handle(e, peer)
	}
	s.ops, s.byContext = s.mem.ops[:o.number], append(s.byContext, o)
	return o
}

// use gives o its buffer, now and then in pieces.
func (s *schedule) use(o *op, buf []byte) {
	if o.buf, o.Buf = buf, buf; !o.is(engine.MultiRecv) && s.chance(15) {
		i := s.Rand.IntN(len(buf) + 1)
		j := i + s.Rand.IntN(len(buf)-i+1)
		o.Buf, o.Bufs = nil, [][]byte{buf[:i], buf[i:j], buf[j:]}
	}
}

// post reports whether o has been accepted by the given method of its endpoint.
func (s *schedule) post(o *op, method func(*engine.Request, engine.Flags) error) bool {
	e := o.e
	room, forReceives := e.Room()
	if o.kind == receiving {
		room = forReceives
	}
	err := method(&o.Request, 0)
	if s.note("post %v: %v", o, err); err == nil {
		if o.is(engine.Inject) {
			fill(o.buf, reclaimed)
		}
		// Only a failure would tell of a silent one.
		if !o.is(engine.Silent) {
			e.pending = append(e.pending, o)
		}
		return true
	}
	if (room > 0 || !errors.Is(err, errno.Again)) && !o.mayBeRefused(err) {
		fail("%v was refused: %v", o, err)
	}
	o.ended, o.failure = true, &engine.Failure{Err: err}
	fill(o.buf, reclaimed)
	return false
}

// call runs a blocking call for the op that prepare returns, in a task of its own.
func (s *schedule) call(e *endpoint, prepare func() *op, call func(context.Context, *op) engine.Entry) {
	e.process.Go(func() {
		if e.phase >= closing {
			return
		}
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		o := prepare()
		o.blocking, o.interrupt, e.pending = true, cancel, append(e.pending, o)
		s.note("call %v", o)
		entry := call(ctx, o)
		s.completed(o, &entry)
	})
}

func (s *schedule) poll(e *endpoint) { s.reap(e.process, oneOf(s, 1, 4, 1000)) }

// pollHard polls so often that the background goroutine leaves the work to its callers.
func (s *schedule) pollHard(e *endpoint) {
	for range 20 {
		s.reap(e.process, 1000)
	}
}

func (s *schedule) reap(p *process, limit int) {
	s.entries = s.entries[:0]
	if b := p.cq.Poll(limit); !b.IsEmpty() {
		entries := b.Entries(limit)
		s.entries = append(s.entries, entries...)
		b.Take(len(entries))
	}
	for i := range s.entries {
		if entry := &s.entries[i]; entry.Flags&engine.RemoteWrite != 0 {
			s.noticed(p, entry)
		} else if o := s.byContext[entry.Context]; o == nil || o.e.process != p || o.blocking {
			fail("an entry for nothing that was posted: %+v", entry)
		} else {
			s.completed(o, entry)
		}
	}
}

func (s *schedule) completed(o *op, entry *engine.Entry) {
	if s.trace != nil {
		s.note("done %v: length %d, flags %#x, from %x, %+v", o, entry.Len, uint64(entry.Flags), entry.From, entry.Failure())
	}
	if o.ended {
		fail("%v completed after it had ended: %+v", o, entry)
	}
	if o.kind == receiving && !s.received(o, entry) {
		return
	}
	o.ended, o.failure = true, entry.Failure()
	o.e.pending = slices.DeleteFunc(o.e.pending, func(other *op) bool { return other == o })
	switch o.kind {
	case sending:
		s.sent(o)
	case accessing:
		s.accessed(o)
	case shuttingDown:
		s.wasShutDown(o)
	}
	fill(o.buf, reclaimed)
}

// outcome returns the entry for a call that has ended with failure, which may be nil.
func outcome(failure *engine.Failure) (entry engine.Entry) {
	if failure != nil {
		entry.Err = failure
	}
	return entry
}
