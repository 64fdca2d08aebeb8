package check

import (
	"context"
	"fmt"
	"strings"

	"github.com/weft-fabric/weft"
)

const atomicCaps = weft.CapAtomic | weft.CapRead | weft.CapWrite | weft.CapRemoteRead | weft.CapRemoteWrite

// An update is an atomic operation on one type, in one form.
type update struct {
	name string
	op   weft.AtomicOp
	*element
	fetch  bool
	traits traits
}

const atomicLimit = 4 << 10 // of one posted update

func atomicOperations() (operations []operation) {
	for _, u := range updates() {
		n := u.typ.Size()
		o := operation{u.name, []int{n, 3 * n, atomicLimit, atomicLimit + n}, allStyles, true, u.script()}
		if !u.has(u.op) {
			o.sizes = o.sizes[:1]
		}
		operations = append(operations, o)
	}
	return operations
}

func updates() (all []update) {
	for op := weft.AtomicMin; op <= weft.AtomicDiff; op++ {
		forms := []string{"plain", "fetch"}
		if compares(op) {
			forms = []string{"compare"}
		} else if op == weft.AtomicRead {
			forms = forms[1:]
		}
		opName := strings.NewReplacer("fi_", "", "atomic_", "", "_", "").Replace(strings.ToLower(op.String()))
		for _, e := range elements {
			for _, form := range forms {
				all = append(all, update{fmt.Sprintf("atomic-%s-%s-%s", form, opName, e.name), op, e, form != "plain", 0})
			}
		}
	}
	return all
}

func (u update) script() script { return script{atomicCaps, u.initiate, u.serve} }

func compares(op weft.AtomicOp) bool { return op >= weft.AtomicCSwap && op <= weft.AtomicMSwap }

// remoteLayout gives a posted update several segments, which a blocking one cannot have.
func (u update) remoteLayout(s *side) layout {
	n := 1
	if s.Completion != blocking && s.Size > u.typ.Size() {
		n = s.ep.Info().Tx.RMAIOVLimit
	}
	return newLayout(s.seed, s.Size, n, u.typ.Size())
}

// refusal returns what the case is to fail with, or 0.
func (u update) refusal(s *side) weft.Errno {
	switch limit := s.ep.AtomicLimit(u.op, u.typ, u.fetch); {
	case !u.has(u.op):
		if limit != 0 {
			s.check("limit", fmt.Errorf("%d elements of an operation that the type lacks", limit))
		}
		return weft.ErrNotSupported
	case limit == 0 && s.err == nil:
		s.err = lackError(fmt.Sprintf("no %s on %s", u.op, u.typ))
	case s.Size > limit*u.typ.Size() && s.Completion != blocking:
		return weft.ErrMessageSize
	}
	return 0
}

// atomicCall returns the call that applies u to the segments.
func (s *side) atomicCall(u weft.Update, segments []weft.RemoteRegion) call {
	c := call{name: "atomic", event: weft.Write}
	if u.Old != nil {
		c.event = weft.Read
	}
	c.post = func(op *weft.Op) error { return s.ep.PostAtomic(op, u, segments...) }
	c.block = func(ctx context.Context, op *weft.Op) (weft.Message, error) {
		return weft.Message{}, s.ep.Atomic(ctx, op.Peer, segments[0], 0, u)
	}
	return c
}

func (u update) initiate(s *side) {
	v := u.vectors(u.op, s.seed, s.Size)
	// Only the target's elements have to be aligned.
	operand, compare, old := s.buffer(s.layout(1), v.operand, 0), s.buffer(s.layout(1), v.compare, 0), s.buffer(s.layout(1), nil, 0)
	request := weft.Update{Op: u.op, Type: u.typ}
	if u.op != weft.AtomicRead {
		request.Operand = operand.bytes()
	}
	if compares(u.op) {
		request.Compare = compare.bytes()
	}
	if u.fetch {
		request.Old = old.bytes()
	}
	c := s.atomicCall(request, u.remoteLayout(s).segments(s.hear().Region))

	var fetched []byte
	switch code := u.refusal(s); code {
	case weft.ErrMessageSize:
		s.refuse(c, weft.Op{}, code)
	case weft.ErrNotSupported:
		s.start(c, weft.Op{}, weft.Completion{Err: code, Message: weft.Message{Flags: weft.Atomic | c.event}})
	default:
		s.start(c, weft.Op{}, weft.Completion{Message: weft.Message{Len: s.Size, Flags: weft.Atomic | c.event}})
		fetched = v.before[:len(request.Old)]
	}
	if s.Completion == blocking {
		s.await() // a post has copied the operands
	}
	s.reuse(operand, v.operand)
	s.reuse(compare, v.compare)
	s.await()
	s.verify("old values", old, fetched)
	s.signal(0)
}

func (u update) serve(s *side) {
	v := u.vectors(u.op, s.seed, s.Size)
	// The least rights that do.
	event, rights := weft.RemoteWrite, weft.RemoteWrite
	if u.op == weft.AtomicRead {
		event, rights = weft.RemoteRead, weft.RemoteRead
	} else if u.fetch {
		event, rights = weft.RemoteRead, weft.RemoteRead|weft.RemoteWrite
	}
	want := v.before
	if u.refusal(s) == 0 {
		want = v.after
		s.count(event, false)
	}
	s.lend(u.remoteLayout(s), 1, rights, u.traits, v.before, want)
}
