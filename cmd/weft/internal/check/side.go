package check

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"sync"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// A side is the initiator or the target of a case in progress. Its first error
// sticks and leaves the later steps nothing to do, so a script is a plain list.
type side struct {
	*Case
	*session
	ctx  context.Context
	seed uint64 // the same at both sides
	err  error

	// Of the link under test.
	ep       *weft.Endpoint
	peer     weft.Peer
	cq       *weft.CompletionQueue
	counters map[weft.Flags]*weft.Counter

	contexts uint64               // handed out so far
	due      []weft.Completion    // what the queue is to yield, with an Errno for Err
	counts   map[weft.Flags]count // what the counters are to reach, by event
	calls    sync.WaitGroup       // blocking ones under way
	returned chan error           // how each of those went

	used     int      // of each slab
	round    int      // of a script that has several
	regions  []region // these last from round to round
	transfer *weft.Transfer
}

type count struct{ successes, failures uint64 }

func newSide(ctx context.Context, s *session, c *Case) *side {
	s.serial++
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, c.Name("")) // it cannot fail
	return &side{Case: c, session: s, ctx: ctx, seed: hash.Sum64(), counts: map[weft.Flags]count{}}
}

// run follows the script.
func (s *side) run() verdict {
	if s.Progress == descriptor && !hasDescriptors {
		s.err = errNoDescriptors
	} else if s.check("connect", s.connect()) {
		verifyQuiet := s.begin()
		if s.role == initiator {
			s.script.initiate(s)
		} else {
			s.script.serve(s)
		}
		s.settle()
		verifyQuiet()
	}
	if errors.Is(s.err, errOtherSide) {
		return verdict{}
	}
	_, lacks := errors.AsType[lackError](s.err)
	return verdict{control.StatusOf(s.err), lacks, errors.Is(s.err, errTimedOut)}
}

// release takes the case's memory back from all that may use it but posted
// operations. The side's context must have ended.
func (s *side) release() {
	s.calls.Wait()
	for _, r := range s.regions {
		_ = r.Close() // the script may have
	}
}

// check records the failure of a step, and reports whether all is well so far.
func (s *side) check(step string, err error) bool {
	if err != nil && s.err == nil {
		if errors.Is(err, context.Canceled) {
			err = context.Cause(s.ctx)
		}
		s.err = fmt.Errorf("%s: %w", step, err)
	}
	return s.err == nil
}

// tell sends a note, for which the other side waits in hear.
func (s *side) tell(n note) {
	if n.Serial = s.serial; s.err == nil {
		s.check("tell the other side", s.conn.Send(s.ctx, n))
	}
}

func (s *side) hear() (n note) {
	for s.err == nil && n.Serial != s.serial {
		n = note{}
		s.check("wait for the other side", s.conn.Recv(s.ctx, &n))
	}
	return n
}

// payload returns the case's data.
func (s *side) payload() []byte { return payload(s.seed, s.Size) }

// remoteData returns as much of the seed as a completion can carry.
func (s *side) remoteData() uint64 { return s.seed >> (64 - 8*s.ep.Info().Domain.CQDataSize) }

// layout returns that of the case's data in n pieces.
func (s *side) layout(n int) layout { return newLayout(s.seed, s.Size, n, 1) }

// buffer returns one that starts with data, and is otherwise blank. It starts on a multiple of 8.
func (s *side) buffer(l layout, data []byte, t traits) buffer {
	slab, err := s.slab(slabKind{shared: t&allocated != 0, onDevice: t&onHost == 0 && (s.onDevice == s.role || s.onDevice == both)})
	s.check("allocate", err)
	b := buffer{l, slab.Part(slab.Host[s.used:][:l.span()])}
	b.Host, s.used = slices.Clip(b.Host), s.used+(l.span()+7)&^7
	s.fill(b, data)
	return b
}

// fill is that of b, wherever it is.
func (s *side) fill(b buffer, data []byte) {
	b.fill(data)
	s.check("copy to the device", b.Upload())
}

// verify checks that b starts with data, and is otherwise blank.
func (s *side) verify(what string, b buffer, data []byte) {
	if s.check("copy from the device", b.Download()) {
		s.check(what, b.verify(data))
	}
}

// reuse checks a source and overwrites it, as its owner may once it is free.
// If that was too early, the target gets the wrong bytes.
func (s *side) reuse(source buffer, data []byte) {
	if s.verify("source", source, data); s.err == nil {
		s.fill(source, nil)
	}
}
