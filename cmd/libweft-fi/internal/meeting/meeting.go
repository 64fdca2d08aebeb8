// Package meeting makes a collective group of ranks that need not have the same past, as when one
// has restarted at its address or has given up an earlier attempt.
package meeting

import (
	"context"
	"crypto/rand"
	"encoding/binary"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/collective"
)

// A Place is one rank's view of where the ranks meet. An endpoint has one meeting of a name at a time.
type Place struct {
	Endpoint *weft.Endpoint
	Counter  *weft.Counter // as in [collective.Options]
	Name     uint64        // a hash that all ranks have
	Peers    []weft.Peer
	Rank     int
}

// Meet returns once all ranks have called it, with a group that no earlier message can match. The
// endpoint is then connected to each rank that one of the group's calls can begin by waiting for.
//
// It fails if a rank is gone. If ctx ends before all have arrived, the others wait for this rank's next call.
func Meet(ctx context.Context, p Place) (*collective.Group, error) {
	m := newMeeting(p)
	if err := m.learnID(ctx); err != nil {
		return nil, err
	}
	g, err := collective.NewWith(p.Endpoint, p.Peers, p.Rank, collective.Options{ID: m.id, Counter: p.Counter})
	if err != nil {
		return nil, err
	}
	if err := m.spreadID(ctx); err != nil {
		Break(g) // others may have the id
		return nil, err
	}
	if err := connect(ctx, g); err != nil {
		return nil, err
	}
	m.discardProbes(ctx)
	return g, nil
}

// Break fails the calls that other ranks make in g, now or later.
func Break(g *collective.Group) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = collective.Barrier(ended, g)
}

// connect makes an empty call of each shape. The first two find that all ranks have the id, and keep
// to the meeting's tree: one that never gets the id would not tell of a failure, so nobody may wait for it.
func connect(ctx context.Context, g *collective.Group) error {
	err := collective.Gather[byte](ctx, g, nil, nil, 0)
	if err == nil {
		err = collective.Broadcast[byte](ctx, g, nil, 0)
	}
	if err == nil {
		err = collective.Allreduce[byte](ctx, g, nil, nil, collective.Sum)
	}
	if err == nil {
		err = collective.ReduceScatter[byte](ctx, g, nil, nil, collective.Sum)
	}
	return err
}

// A meeting is one call of Meet. Word that the ranks have arrived goes up a binomial tree, and the group's
// id comes down. The tag is the same every time, so each call draws a nonce, and believes only notes
// that repeat it. It answers each nonce that is new to it, since an earlier call may have taken its notes.
type meeting struct {
	Place
	nonce    uint64
	id       uint64 // rank 0's nonce, or zero until that is known
	parent   *neighbor
	children []*neighbor
}

type neighbor struct {
	rank  int
	nonce uint64 // the latest that it has sent
	hasID bool
}

func newMeeting(p Place) *meeting {
	var nonce [8]byte
	_, _ = rand.Read(nonce[:]) // never fails; math/rand would give all forks of a C program the same
	m, span := &meeting{Place: p, nonce: max(binary.LittleEndian.Uint64(nonce[:]), 1)}, len(p.Peers)
	if low := p.Rank & -p.Rank; low != 0 {
		m.parent, span = &neighbor{rank: p.Rank - low}, min(low, span-p.Rank)
	}
	for d := 1; d < span; d *= 2 {
		m.children = append(m.children, &neighbor{rank: p.Rank + d})
	}
	return m
}

// learnID waits for the children, and only then speaks to the parent.
func (m *meeting) learnID(ctx context.Context) (err error) {
	for _, child := range m.children {
		if _, err := m.converse(ctx, child, false); err != nil {
			return err
		}
	}
	if m.parent == nil {
		m.id = m.nonce
	} else {
		m.id, err = m.converse(ctx, m.parent, true)
	}
	return err
}

// spreadID tells the parent that the id has come, and hands it to the children.
func (m *meeting) spreadID(ctx context.Context) error {
	if m.parent != nil {
		// Even if ctx has ended: the parent would give our next call the id of the group that this one breaks.
		if err := m.tell(context.WithoutCancel(ctx), m.parent, weft.Inject); err != nil {
			return m.lose(ctx, m.parent.rank, err)
		}
	}
	for _, child := range m.children {
		if _, err := m.converse(ctx, child, true); err != nil {
			return err
		}
	}
	return nil
}
