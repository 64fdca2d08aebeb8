//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"github.com/ebitengine/purego"

	"github.com/weft-fabric/weft/internal/ccall"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
)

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
	ccall.Frame
	lib *library
	c   *cMR
}

func (d *pd) Register(b []byte, iova uint64, access rdma.Access) (rdma.MR, error) {
	return d.RegisterDevice(rdma.Range{Addr: sys.Address(&b[0]), Len: len(b)}, iova, -1, 0, access)
}

func (d *pd) RegisterDevice(at rdma.Range, iova uint64, dmabuf int, offset uint64, access rdma.Access) (_ rdma.MR, err error) {
	l, m := d.lib, &mr{lib: d.lib}
	switch {
	case dmabuf < 0:
		m.c, err = create(l, "ibv_reg_mr_iova", func() *cMR {
			word, _, _ := purego.SyscallN(l.regMR, uintptr(d.c), uintptr(at.Addr), uintptr(at.Len), uintptr(iova), uintptr(access))
			return pointer[cMR](word)
		})
	case l.regDMABuf == nil:
		err = errno.NoSys.With("libibverbs is too old: it lacks ibv_reg_dmabuf_mr")
	default:
		m.c, err = create(l, "ibv_reg_dmabuf_mr", func() *cMR { return l.regDMABuf(d.c, offset, at.Len, iova, int32(dmabuf), access) })
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (m *mr) Keys() (local, remote uint32) { return m.c.local, m.c.remote }
func (m *mr) Close() error                 { return check("ibv_dereg_mr", m.Call(m.lib.deregMR, address(m.c))) }

type window struct {
	d   *device
	c   *cMW
	key uint32
}

func (d *pd) NewWindow() (rdma.Window, error) {
	c, err := create(d.lib, "ibv_alloc_mw", func() *cMW { return d.allocMW(d.c, windowType2) })
	if err != nil {
		return nil, err
	}
	// The low byte is the binder's, and has to change.
	return &window{d.device, c, c.remote&^0xff | (c.remote+1)&0xff}, nil
}

// canMakeWindows tries one. The kernel reports windows for bnxt_re, whose driver in user space has none.
func (d *device) canMakeWindows() bool {
	pd, err := d.NewPD()
	if err != nil {
		return false
	}
	defer pd.Close()
	w, err := pd.NewWindow()
	return err == nil && w.Close() == nil
}

func (w *window) Key() uint32  { return w.key }
func (w *window) Close() error { return check("ibv_dealloc_mw", w.d.deallocMW(w.c)) }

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
