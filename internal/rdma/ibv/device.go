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
	// This list is never freed, which keeps the context valid even if the device is removed.
	l.getDevices(nil)
	d := &device{lib: l, context: c, info: rdma.Info{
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
