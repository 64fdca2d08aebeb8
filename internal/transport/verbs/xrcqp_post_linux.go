//go:build !portable

package verbs

import "github.com/weft-fabric/weft/internal/rdma"

// post sends requests to a shared receive queue. Their data stays in place until they end.
func (t *xrcQP) post(m *member, srq uint32, requests []rdma.Send) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return
	}
	for _, s := range requests {
		s.Target = srq
		t.cargo.Push(cargo{s, m})
	}
	t.load()
}

// load posts what there is room for.
func (t *xrcQP) load() {
	t.batch = t.batch[:0]
	for ; t.posted < min(t.cargo.Len(), xrcQPDepth); t.posted++ {
		s := t.cargo.At(t.posted).Send
		if s.ID = t.done + uint64(t.posted); s.Range.Len == 0 && len(s.Data) <= t.qp.Inline() && (s.Op == rdma.OpSend || s.Op == rdma.OpWrite) {
			s.Flags |= rdma.Inline
		}
		t.batch = append(t.batch, s)
	}
	if n := len(t.batch); n > 0 {
		t.batch[n-1].Flags |= rdma.Signaled
		t.check(t.qp.PostSend(t.batch))
		clear(t.batch)
	}
}

func (t *xrcQP) poll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reap()
}

// reap empties the completion queue.
func (t *xrcQP) reap() {
	for n := len(t.completions); n == len(t.completions) && t.err == nil; {
		var err error
		n, err = t.cq.Poll(t.completions[:])
		t.check(err)
		for _, c := range t.completions[:n] {
			if c.Status != rdma.Success {
				t.check(statusError(c.Status))
			}
			for ; t.err == nil && t.done <= c.ID; t.done++ {
				s := t.cargo.Pop()
				t.posted--
				if s.of.done.Store(s.ID&^sendBit + 1); s.Flags&rdma.Signaled != 0 {
					s.of.tell()
				}
			}
		}
	}
	t.load()
}
