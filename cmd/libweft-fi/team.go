//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/libweft-fi/internal/meeting"
	"github.com/weft-fabric/weft/collective"
)

// A membership is a set or a team.
type membership interface{ members() []weft.Peer }

// memberships holds the open ones by their addresses, none of which is used twice.
var (
	memberships    sync.Map
	lastMembership atomic.Uint64
)

func nameMembership(m membership) C.fi_addr_t {
	addr := C.fi_addr_t(1<<62 | lastMembership.Add(1)) // beyond any vector's
	memberships.Store(addr, m)
	return addr
}

func membershipAt[T membership](addr C.fi_addr_t) (T, bool) {
	found, _ := memberships.Load(addr)
	m, ok := found.(T)
	return m, ok
}

// A team is an endpoint's place in a collective group. A goroutine makes its calls in turn.
type team struct {
	base
	link  *link
	addr  C.fi_addr_t
	peers []weft.Peer
	rank  int  // -1 if the endpoint is no member
	local bool // the join completes before the members have met

	cancel context.CancelCauseFunc
	ended  chan struct{}

	mu        sync.Mutex // guards the rest, and is held to send on calls
	calls     chan teamCall
	met       bool // or has failed to
	closed    bool
	abandoned bool // it was closed too early to know that the others have a group
}

// A teamCall is given the group, or else the reason why there is none.
type teamCall func(context.Context, *collective.Group, error)

// mostCalls bounds those that wait in one team, beside the size of the transmit queue.
const mostCalls = 1 << 10

func (t *team) members() []weft.Peer { return t.peers }

// serve has the members meet, and then makes the calls.
func (t *team) serve(ctx context.Context, meet func(context.Context) (*collective.Group, error)) {
	defer close(t.ended)
	group, err := meet(ctx)
	watch := t.watchRestarts()
	t.mu.Lock()
	if t.met = true; !t.local && !t.closed {
		t.link.events.joined(t.self, err)
	}
	t.mu.Unlock()
	for call := range t.calls {
		watch.start()
		call(ctx, group, err)
		watch.stop()
	}
	if t.cancel(nil); t.abandoned && group != nil {
		meeting.Break(group)
	}
}

var errNoMember = invalid("coll_addr is not that of a group in which the endpoint is a member")

// queue adds a call to those that wait.
func (t *team) queue(call teamCall) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return errNoMember
	}
	select {
	case t.calls <- call:
		return nil
	default:
		return weft.ErrAgain
	}
}

// close cancels the calls that are outstanding. Their buffers are free when it returns.
func (t *team) close() error {
	memberships.Delete(t.addr)
	t.mu.Lock()
	t.closed, t.abandoned = true, t.link.events.left(t.self) || !t.met
	// The others make a local join whenever they like, and would meet our next in place of this one.
	// So its meeting goes on, unless the program has given up on a call.
	stays := t.local && !t.met && len(t.calls) == 0
	close(t.calls)
	t.mu.Unlock()
	if !stays {
		t.cancel(refusal(weft.ErrCanceled, "the group was closed"))
		<-t.ended
	}
	return nil
}

// collectiveFlags are those that a call can have. The last two ask for no more than its completion means anyway.
const collectiveFlags = C.FI_COMPLETION | C.FI_MORE | C.FI_INJECT | C.FI_SEND | C.FI_RECV | C.FI_INJECT_COMPLETE | C.FI_TRANSMIT_COMPLETE

//export weftPostCollective
func weftPostCollective(handle C.handle_t, c *C.struct_collective) C.int {
	return call(handle, func(e *endpoint) error {
		t, ok := membershipAt[*team](c.group)
		switch {
		case e.caps&weft.CapCollective == 0:
			return weft.ErrNoSys
		case !ok || t.link != e.link || t.rank < 0:
			return errNoMember
		case c.flags&^collectiveFlags != 0:
			return errBadFlags
		}
		do, err := t.prepare(c)
		if err != nil {
			return err
		}
		done := weft.Completion{Context: uint64(c.context), Message: weft.Message{Flags: C.FI_COLLECTIVE}}
		reports := !e.selective || c.flags&C.FI_COMPLETION != 0
		e.domain.work.background.Add(1)
		err = t.queue(func(ctx context.Context, group *collective.Group, err error) {
			defer e.domain.work.background.Add(-1)
			if err == nil {
				err = do(ctx, group)
			}
			if done.Err = err; err != nil && ctx.Err() != nil {
				done.Err = context.Cause(ctx)
			}
			if reports || done.Err != nil {
				e.sends.post(done)
			}
		})
		if err != nil {
			e.domain.work.background.Add(-1)
		}
		return err
	})
}
