//go:build linux && (amd64 || arm64) && !portable

package ibv

import "github.com/weft-fabric/weft/internal/rdma"

type pd struct {
	*device
	c handle
}

func (d *device) NewPD() (rdma.PD, error) {
	c, err := create(d.lib, "ibv_alloc_pd", func() handle { return d.lib.allocPD(d.context) })
	if err != nil {
		return nil, err
	}
	return &pd{d, c}, nil
}

func (d *pd) Close() { d.lib.deallocPD(d.c) }

type mr struct {
	lib *library
	c   *cMR
}

func (d *pd) Register(b []byte, access rdma.Access) (rdma.MR, error) {
	c, err := create(d.lib, "ibv_reg_mr", func() *cMR { return d.lib.regMR(d.c, &b[0], len(b), access) })
	if err != nil {
		return nil, err
	}
	return &mr{d.lib, c}, nil
}

func (m *mr) Keys() (local, remote uint32) { return m.c.local, m.c.remote }
func (m *mr) Close() error                 { return check("ibv_dereg_mr", m.lib.deregMR(m.c)) }

type ah struct {
	lib *library
	c   handle
}

func (d *pd) NewAH(path rdma.Path) (rdma.AH, error) {
	c, err := create(d.lib, "ibv_create_ah", func() handle { return d.lib.createAH(d.c, &path) })
	if err != nil {
		return nil, err
	}
	return &ah{d.lib, c}, nil
}

func (a *ah) Close() { a.lib.destroyAH(a.c) }
