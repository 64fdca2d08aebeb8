//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
)

type device struct {
	lib     *library
	context *cContext
	pd      handle
	info    rdma.Info

	mu  sync.Mutex // guards xrc
	xrc *xrcDomain // opened on first use
}

// device returns the one device for a context of librdmacm's.
func (l *library) device(c *cContext) (rdma.Device, error) {
	if c == nil || c.device.transport != transportIB {
		return nil, errno.AddrNotAvail.With("no InfiniBand or RoCE device has the address")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if d := l.devices[c]; d != nil {
		return d, nil
	}
	var attr cDeviceAttr
	if err := check("ibv_query_device", l.queryDevice(c, &attr)); err != nil {
		return nil, err
	}
	pd, err := create(l, "ibv_alloc_pd", func() handle { return l.allocPD(c) })
	if err != nil {
		return nil, err
	}
	// This list is never freed, which keeps the context valid even if the device is removed.
	l.getDevices(nil)
	d := &device{lib: l, context: c, pd: pd, info: rdma.Info{
		Name:    unix.ByteSliceToString(c.device.name[:]),
		Atomics: attr.atomicity,
		Reads:   int(min(attr.readsIn, attr.readsOut)),
		SRQ:     attr.srqs > 0,
		XRC:     attr.srqs > 0 && attr.caps&capXRC != 0 && c.extension().hasXRC(),
	}}
	l.devices[c] = d
	return d, nil
}

func (d *device) Info() rdma.Info { return d.info }

type mr struct {
	lib *library
	c   *cMR
}

func (d *device) Register(b []byte, access rdma.Access) (rdma.MR, error) {
	c, err := create(d.lib, "ibv_reg_mr", func() *cMR { return d.lib.regMR(d.pd, &b[0], len(b), access) })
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

func (d *device) NewAH(path rdma.Path) (rdma.AH, error) {
	c, err := create(d.lib, "ibv_create_ah", func() handle { return d.lib.createAH(d.pd, &path) })
	if err != nil {
		return nil, err
	}
	return &ah{d.lib, c}, nil
}

func (a *ah) Close() { a.lib.destroyAH(a.c) }
