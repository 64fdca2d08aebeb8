//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"unsafe"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/libweft-fi/internal/meeting"
	"github.com/weft-fabric/weft/collective"
)

//export weftJoinCollective
func weftJoinCollective(self *C.struct_object, parent C.handle_t, to *C.struct_fi_collective_addr, flags uint64) C.int {
	var begin func()
	failed := open(self, parent, func(e *endpoint) (object, error) {
		switch {
		case e.caps&weft.CapCollective == 0:
			return nil, refusal(weft.ErrNoSys, "the endpoint lacks FI_COLLECTIVE")
		case flags&^(C.FI_SEND|C.FI_RECV) != 0:
			return nil, errBadFlags
		case to == nil:
			return nil, invalid("the address is null")
		}
		t, name, err := e.newTeam(to)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancelCause(context.Background())
		t.cancel, t.ended = cancel, make(chan struct{})
		t.calls = make(chan teamCall, min(e.Info().Tx.Size, mostCalls))
		t.addr = nameMembership(t)
		(*C.struct_fid_mc)(unsafe.Pointer(self)).fi_addr = t.addr
		t.uses(e)
		begin = func() {
			meet := t.bookMeeting(name)
			if t.local {
				e.events.joined(self, nil)
			}
			go t.serve(ctx, meet)
		}
		return t, nil
	})
	if failed == 0 {
		begin() // only now, since whoever reads the event may close the group
	}
	return failed
}

// newTeam also returns the name of the meeting, which is the same for all members.
func (l *link) newTeam(to *C.struct_fi_collective_addr) (*team, uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.events == nil:
		return nil, 0, errNoEQ
	case !l.enabled:
		return nil, 0, refusal(weft.ErrBadState, "the endpoint is not enabled")
	}
	peers, err := l.vector.membersOf(to.set)
	if err != nil {
		return nil, 0, err
	}
	// A program that gives no address manages the membership itself.
	t := &team{link: l, peers: peers, rank: l.rankIn(peers), local: to.coll_addr == C.FI_ADDR_NOTAVAIL}
	// Members may number their vectors differently, so they know a group by its addresses.
	hash := fnv.New64a()
	fmt.Fprintln(hash, t.local)
	for _, peer := range peers {
		addr, err := l.vector.Lookup(peer)
		if err != nil {
			return nil, 0, errNotInVector
		}
		fmt.Fprintln(hash, addr)
	}
	switch outer, ok := membershipAt[membership](to.coll_addr); {
	case !ok && !t.local:
		return nil, 0, invalid("coll_addr is not that of an open set or group")
	case t.rank < 0 && ok && l.rankIn(outer.members()) >= 0:
		t.local = true // all of a group may take part in making a subgroup
	case t.rank < 0:
		return nil, 0, invalid(fmt.Sprintf("the set lacks the endpoint's own address, %v", l.Addr()))
	}
	return t, hash.Sum64(), nil
}

// rankIn returns the place of l's own address among the peers, or -1.
func (l *link) rankIn(peers []weft.Peer) int {
	own := l.Addr()
	return slices.IndexFunc(peers, func(peer weft.Peer) bool {
		addr, err := l.vector.Lookup(peer)
		return err == nil && addr == own
	})
}

// bookMeeting returns a function that meets the other members, once the endpoint's earlier meetings of that name are over.
func (t *team) bookMeeting(name uint64) func(context.Context) (*collective.Group, error) {
	if t.rank < 0 {
		return func(context.Context) (*collective.Group, error) { return nil, errNoMember }
	}
	l, over := t.link, make(chan struct{})
	previous, _ := l.meetings.Swap(name, over)
	earlier, _ := previous.(chan struct{})
	end := func() {
		l.meetings.CompareAndDelete(name, over)
		close(over)
	}
	return func(ctx context.Context) (*collective.Group, error) {
		l.domain.work.background.Add(1)
		defer l.domain.work.background.Add(-1)
		if earlier != nil {
			select {
			case <-earlier:
			case <-ctx.Done():
				go func() { <-earlier; end() }()
				return nil, ctx.Err()
			}
		}
		defer end()
		return meeting.Meet(ctx, meeting.Place{Endpoint: l.Endpoint, Counter: l.unread, Name: name, Peers: t.peers, Rank: t.rank})
	}
}
