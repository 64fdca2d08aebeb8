//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"sync"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
)

type device struct {
	lib     *library
	context *cContext
	info    rdma.Info

	allocMW   func(pd handle, kind int32) *cMW // if it has windows
	deallocMW func(*cMW) int32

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
		Windows: attr.caps&capWindows != 0 && c.allocMW != 0 && c.deallocMW != 0,
	}}
	if d.info.Windows {
		purego.RegisterFunc(&d.allocMW, c.allocMW)
		purego.RegisterFunc(&d.deallocMW, c.deallocMW)
	}
	l.devices[c] = d
	return d, nil
}

func (d *device) Info() rdma.Info { return d.info }
