//go:build !portable

package verbs

import "github.com/weft-fabric/weft/internal/rdma"

// sendBit marks the IDs of send requests.
const sendBit = 1 << 63

// A stock is the buffers of a receive queue.
type stock struct {
	to     rdma.Receiver
	idle   []*buffer // to be posted
	posted int

	byID   []*buffer
	unused []uint64 // IDs
	batch  []rdma.Recv
}

// post hands all idle buffers to the device.
func (s *stock) post() error {
	if len(s.idle) == 0 {
		return nil
	}
	s.batch = s.batch[:0]
	for _, b := range s.idle {
		if len(s.unused) == 0 {
			s.unused, s.byID = append(s.unused, uint64(len(s.byID))), append(s.byID, nil)
		}
		id := pop(&s.unused)
		s.byID[id] = b
		s.batch = append(s.batch, rdma.Recv{ID: id, Data: b.data, Key: b.key})
	}
	n, err := s.to.PostRecv(s.batch)
	s.idle, s.posted = s.idle[:0], s.posted+len(s.batch)
	for _, r := range s.batch[n:] {
		s.idle = append(s.idle, s.remove(r.ID))
	}
	return err
}

func (s *stock) remove(id uint64) *buffer {
	b := s.byID[id]
	s.byID[id], s.unused = nil, append(s.unused, id)
	s.posted--
	return b
}

// filled returns the buffer of a completed receive. It is empty if that failed.
func (s *stock) filled(done *rdma.Completion) *buffer {
	b := s.remove(done.ID)
	if b.size = 0; done.Status == rdma.Success {
		b.size = int(done.Len)
	}
	return b
}

// close gives back the buffers of a queue that has been destroyed.
func (s *stock) close(p *pool) {
	p.give(s.idle...)
	p.give(s.byID...)
	*s = stock{}
}
