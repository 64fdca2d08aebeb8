package model

import "github.com/weft-fabric/weft/internal/rdma"

// A window is of type 2B.
type window struct {
	object
	key uint32

	// Once it is bound.
	on   *mr
	qp   *reference
	part mr
}

func (d *pd) NewWindow() (rdma.Window, error) {
	defer d.p.lock()()
	if err := d.call("NewWindow"); err != nil {
		return nil, err
	}
	if d.p.options.NoWindows {
		return nil, d.p.misuse("NewWindow on a device without")
	}
	w := &window{object: d.member("Window"), key: d.p.f.number()}
	d.windows[w.Key()] = w
	return w, nil
}

func (w *window) Key() uint32 { return w.key | remoteBit }

func (w *window) Close() error {
	defer w.p.lock()()
	if !w.close() {
		return nil
	}
	if delete(w.pd.windows, w.Key()); w.on != nil {
		w.on.dependents--
		w.qp.dependents--
	}
	return nil
}

func (q *qp) bind(s *rdma.Send) rdma.Status {
	w, _ := s.Window.(*window)
	m, _ := s.MR.(*mr)
	mem, within := m.at(s.Range.Addr, s.Range.Len)
	if q.cfg.Type != rdma.RC || w.closed || w.on != nil || w.pd != q.pd ||
		m.closed || m.pd != q.pd || m.access&rdma.Bindable == 0 || !within || s.Range.Len > rdma.MaxWindow {
		q.owner.f.fault("a window cannot be bound so")
		return rdma.LocalProtection
	}
	w.on, w.qp, w.part = m, q.refs[0], mr{mem: mem, addr: s.Range.Addr}
	m.dependents++
	w.qp.dependents++
	return rdma.Success
}

// reach returns the memory that a peer's request is admitted to.
func (to place) reach(s *rdma.Send) ([]byte, bool) {
	w := to.pd.windows[s.RemoteKey]
	if w == nil {
		return to.pd.reach(s.RemoteKey^remoteBit, s.RemoteAddr, len(s.Data), rights[s.Op])
	}
	if w.on == nil || w.qp.q != to.qp || s.Op != rdma.OpRead {
		return nil, false
	}
	return w.part.at(s.RemoteAddr, len(s.Data))
}
