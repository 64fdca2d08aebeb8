package collective

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft"
)

// A Group is one rank's view of some ranks, which are numbered from zero. It
// does one collective operation at a time. Different groups are independent, and
// may be used from different goroutines at once. A group needs no closing, unless
// [Group.Map] has been called.
type Group struct {
	ep      *weft.Endpoint
	counter *weft.Counter // of its transfers, or nil
	peers   []weft.Peer   // by rank
	rank    int
	id      uint64 // the same on every rank
	host    uint64 // the same on ranks that share one
	names   []int  // in a view, each rank's number in the whole group

	latest atomic.Pointer[Request] // the last to be started, until it has ended

	mu      sync.Mutex        // guards derived
	derived map[uint64]uint64 // how often Sub has been called, by the hash of its ranks

	busy atomic.Bool // guards the rest

	calls uint64
	*turn
	layout *layout  // nil until a call has needed it
	spare  []uint64 // for scratch
	err    error    // what broke the group
}

// New returns the group of peers, in which the caller has the given rank. It
// sends nothing. An endpoint can have one such group; the others are derived
// from that. The endpoint must be RDM, with tagged messages and directed receives.
func New(ep *weft.Endpoint, peers []weft.Peer, rank int) (*Group, error) {
	return NewWith(ep, peers, rank, Options{})
}

// Options are for a caller whose groups do not all derive from one, or who has bound counters to the endpoint.
type Options struct {
	// ID keeps the group's messages apart from those of the endpoint's other groups. All its ranks
	// give the same, and no rank gives that for another group. The ID of [New] is zero.
	ID uint64
	// Counter, if not nil, counts the transfers of the group and of those derived
	// from it, instead of the counters that are bound to the endpoint.
	Counter *weft.Counter
}

// NewWith is [New] with options.
func NewWith(ep *weft.Endpoint, peers []weft.Peer, rank int, opts Options) (*Group, error) {
	const needs = weft.CapTagged | weft.CapDirectedRecv | weft.CapSend | weft.CapRecv
	if ep == nil || ep.Info().Caps&needs != needs {
		return nil, fmt.Errorf("collective: %w", invalid("a group needs an RDM endpoint with %v", needs))
	}
	err := checkRank(rank, len(peers))
	ranks := make(map[weft.Peer]int, len(peers))
	for r, peer := range peers {
		if first, ok := ranks[peer]; ok {
			err = cmp.Or(err, invalid("ranks %d and %d are the same peer", first, r))
		} else if peer == weft.AnyPeer && r != rank {
			err = cmp.Or(err, invalid("rank %d has no peer", r))
		}
		ranks[peer] = r
	}
	if err != nil {
		return nil, fmt.Errorf("collective: %w", err)
	}
	g := &Group{ep: ep, counter: opts.Counter, peers: slices.Clone(peers), rank: rank, host: thisHost(), turn: new(turn)}
	if opts.ID != 0 {
		g.id = mix(0, opts.ID) // since tags have only its upper bits
	}
	return g, nil
}

// Close waits for the calls that have been started, and frees what [Group.Map] has taken. It does
// not wait for other ranks. A later call fails with [weft.ErrBadState], and tells no other rank.
func (g *Group) Close() error {
	g.latest.Load().await(context.Background())
	if !g.busy.CompareAndSwap(false, true) {
		return errBusy
	}
	defer g.busy.Store(false)
	g.err = errClosed
	return g.layout.unmap()
}

// Rank returns the caller's rank in g.
func (g *Group) Rank() int { return g.rank }

// Size returns the number of ranks in g.
func (g *Group) Size() int { return len(g.peers) }

// Peer returns the handle of a rank, for the program's own messages. It panics
// if g has no such rank.
func (g *Group) Peer(rank int) weft.Peer { return g.peers[rank] }

// Sub returns the group of the given ranks of g, numbered in that order. Those
// ranks call it, with the same list, and no others. It sends nothing, and works
// also if g is broken.
func (g *Group) Sub(ranks ...int) (*Group, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sub := &Group{ep: g.ep, counter: g.counter, rank: slices.Index(ranks, g.rank), host: g.host, turn: new(turn)}
	if sub.rank < 0 {
		return nil, fmt.Errorf("collective: %w", invalid("the caller's rank %d is not among %v", g.rank, ranks))
	}
	list, seen := g.id, make([]bool, g.Size())
	for _, r := range ranks {
		if err := checkRank(r, g.Size()); err != nil {
			return nil, fmt.Errorf("collective: %w", err)
		} else if seen[r] {
			return nil, fmt.Errorf("collective: %w", invalid("rank %d is listed twice", r))
		}
		seen[r], list, sub.peers = true, mix(list, uint64(r)), append(sub.peers, g.peers[r])
	}
	if g.derived == nil {
		g.derived = make(map[uint64]uint64)
	}
	g.derived[list]++
	sub.id = mix(list, g.derived[list])
	return sub, nil
}

// Split is a collective operation that returns the group of the ranks that give
// the same color. They are numbered by key, and with equal keys as in g.
func (g *Group) Split(ctx context.Context, color, key int) (*Group, error) {
	all := make([]int64, 2*g.Size())
	if err := Allgather(ctx, g, all, []int64{int64(color), int64(key)}); err != nil {
		return nil, err
	}
	var ranks []int
	for r := range g.Size() {
		if all[2*r] == int64(color) {
			ranks = append(ranks, r)
		}
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(all[2*a+1], all[2*b+1]) })
	return g.Sub(ranks...)
}

// after returns the rank that is n further round the ring, where |n| <= g.Size().
func (g *Group) after(n int) int {
	switch r := g.rank + n; {
	case r < 0:
		return r + g.Size()
	case r >= g.Size():
		return r - g.Size()
	default:
		return r
	}
}
