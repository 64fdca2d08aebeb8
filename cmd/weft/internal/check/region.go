package check

import "github.com/weft-fabric/weft"

// A region stands for a part of a buffer.
type region struct {
	*weft.Region
	mirror []byte // that part, while the region has memory of its own
}

// expose makes a region of b but for its outer guards, so that its last piece ends with
// the region.
func (s *side) expose(b buffer, rights weft.Flags, t traits) weft.RemoteRegion {
	return s.exposePart(0, b, b.Host[guard:len(b.Host)-guard], rights, t)
}

// exposePart has the case's region i hold mem, which is a part of b, and makes it unless an earlier round has.
func (s *side) exposePart(i int, b buffer, mem []byte, rights weft.Flags, t traits) weft.RemoteRegion {
	if t&readable != 0 {
		rights |= weft.RemoteRead
	}
	if i == len(s.regions) {
		var r region
		var err error
		if t&owned != 0 {
			r.Region, err = s.ep.Domain().AllocRegion(max(len(mem), 1), rights)
			r.mirror = mem
		} else {
			r.Region, err = b.Part(mem).Register(s.ep.Domain(), rights, &weft.RegionOptions{Virtual: t&virtual != 0})
		}
		if s.check("make region", err); err == nil {
			s.regions = append(s.regions, r)
		}
	}
	if s.err != nil {
		return weft.RemoteRegion{}
	}
	r := s.regions[i]
	copy(r.Bytes(), r.mirror)
	return r.Remote()
}

func (s *side) closeRegion(i int) {
	if s.err == nil {
		s.regions[i].mirror = nil
		s.check("close region", s.regions[i].Close())
	}
}

// host lets the initiator at regions, and waits until it signals. Their buffer then shows what they hold.
func (s *side) host(regions ...weft.RemoteRegion) {
	s.start(s.recvCall(), weft.Op{}, weft.Completion{Message: weft.Message{From: s.peer, Flags: weft.Recv | weft.Untagged}})
	// A blocking receive has not taken the endpoint's lock yet, and the race detector cannot
	// follow the order from our writes through the peer to the engine's.
	s.ep.Room()
	for _, r := range regions {
		s.tell(note{Region: r})
	}
	if s.await(); s.err == nil {
		for _, r := range s.regions {
			copy(r.mirror, r.Bytes())
		}
	}
}

// hearRegion waits until the target hosts a region.
func (s *side) hearRegion() weft.RemoteRegion { return s.hear().Region }
