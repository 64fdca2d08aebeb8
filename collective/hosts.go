package collective

import (
	"context"
	"hash/fnv"
	"os"
	"slices"
	"sync"

	"github.com/weft-fabric/weft"
)

// thisHost is the same for processes that have one kernel and one network namespace, which
// is what lets endpoints share memory. A wrong answer costs speed alone.
var thisHost = sync.OnceValue(func() uint64 {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // other systems have just the name
	network, _ := os.Readlink("/proc/self/ns/net")
	if len(boot) == 0 {
		network, _ = os.Hostname()
	}
	h := fnv.New64a()
	h.Write(append(boot, network...))
	return h.Sum64()
})

// A layout says which ranks of a group share a host.
//
// A long vector is cut into as many lanes as the host with the fewest ranks has. On each host
// the i-th rank looks after the i-th lane, and only it sends that lane to other hosts.
type layout struct {
	hostOf  []int // by rank; hosts are numbered in the order of their first ranks
	lanes   int
	most    int    // ranks on one host
	within  *Group // this host's ranks
	between *Group // each host's rank for our lane, or nil if we have none
	leaders *Group // see the method

	region  *weft.Region        // our window
	windows []weft.RemoteRegion // of within's ranks, or nil unless all have one
}

// tiered reports whether there are both several hosts and ranks that share one.
func (l *layout) tiered() bool { return l.most > 1 && l.within.Size() < len(l.hostOf) }

// survey learns the layout, unless it is known. All ranks call it at the same point of a call.
func (g *Group) survey(ctx context.Context) error {
	if g.layout != nil {
		return nil
	}
	return g.findLayout(ctx)
}

func (g *Group) findLayout(ctx context.Context) error {
	ids := make([]uint64, g.Size())
	ids[g.rank] = g.host
	if err := g.bruckAllgather(ctx, 8*len(ids), evenly(weft.Bytes(ids), 8)); err != nil {
		return err
	}
	l := &layout{hostOf: make([]int, len(ids)), lanes: len(ids)}
	var hosts [][]int
	numbers := make(map[uint64]int)
	for rank, id := range ids {
		if _, known := numbers[id]; !known {
			numbers[id], hosts = len(hosts), append(hosts, nil)
		}
		h := numbers[id]
		l.hostOf[rank], hosts[h] = h, append(hosts[h], rank)
	}
	for _, ranks := range hosts {
		l.lanes, l.most = min(l.lanes, len(ranks)), max(l.most, len(ranks))
	}
	if l.within = g.view(hosts[l.hostOf[g.rank]]); l.within.rank < l.lanes {
		var lane []int
		for _, ranks := range hosts {
			lane = append(lane, ranks[l.within.rank])
		}
		l.between = g.view(lane)
	}
	g.layout = l
	return nil
}

// view returns some of g's ranks as a group for steps of g's own calls, whose tags it uses.
func (g *Group) view(ranks []int) *Group {
	v := &Group{ep: g.ep, counter: g.counter, rank: slices.Index(ranks, g.rank), turn: g.turn, names: ranks}
	for _, r := range ranks {
		v.peers = append(v.peers, g.peers[r])
	}
	return v
}

// name returns the number by which the program knows a rank.
func (g *Group) name(rank int) int {
	if g.names == nil {
		return rank
	}
	return g.names[rank]
}
