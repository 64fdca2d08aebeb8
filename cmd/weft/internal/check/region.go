package check

import (
	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/buffers"
)

// A region stands for a part of a buffer.
type region struct {
	*weft.Region
	mirror []byte // that part, while the region has memory of its own
}

// lend is the target's part in an access. It cuts a buffer into n regions, of which the last has the rights
// and any others have all. The buffer starts with before, and must start with after once the initiator signals.
func (s *side) lend(l layout, n int, rights weft.Flags, t traits, before, after []byte) {
	b := s.buffer(l, before, t)
	for i := len(s.regions); i < n; i++ { // none, if an earlier round has made them
		granted := weft.RemoteRead | weft.RemoteWrite
		if i == n-1 {
			granted = rights
		}
		s.expose(b.Part(b.Host[l.cut(i, n):l.cut(i+1, n)]), granted, t)
	}
	if s.err != nil {
		return
	}
	var notes []note
	for _, r := range s.regions {
		copy(r.Bytes(), r.mirror)
		notes = append(notes, note{Region: r.Remote()})
	}
	if last := &s.regions[n-1]; t&revoked != 0 {
		last.mirror = nil
		s.check("close region", last.Close())
	}
	s.start(s.recvCall(), weft.Op{}, weft.Completion{Message: weft.Message{From: s.peer, Flags: weft.Recv | weft.Untagged}})
	// A blocking receive has not taken the endpoint's lock yet, and the race detector cannot
	// follow the order from our writes through the peer to the engine's.
	s.ep.Room()
	for _, each := range notes {
		s.tell(each)
	}
	if s.await(); s.err == nil {
		for _, r := range s.regions {
			copy(r.mirror, r.Bytes())
		}
	}
	s.verify("region", b, after)
}

// expose adds a region that stands for part.
func (s *side) expose(part buffers.Buffer, rights weft.Flags, t traits) {
	if t&readable != 0 {
		rights |= weft.RemoteRead
	}
	var r region
	var err error
	if t&owned != 0 {
		r.Region, err = s.ep.Domain().AllocRegion(max(len(part.Host), 1), rights)
		r.mirror = part.Host
	} else {
		r.Region, err = part.Register(s.ep.Domain(), rights, &weft.RegionOptions{Virtual: t&virtual != 0})
	}
	if s.check("make region", err); err == nil {
		s.regions = append(s.regions, r)
	}
}

// cut returns where region i of n starts in a buffer, which is where the one before ends. They leave out
// the outer guards, so that the last piece ends with the last region.
func (l layout) cut(i, n int) int {
	if i == 0 {
		return guard
	}
	last := l[i*len(l)/n-1]
	return last.offset + last.len
}
