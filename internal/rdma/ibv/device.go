//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
)

// The vendors that the kernel's devices in software report.
const vendorRXE, vendorSIW = 0xffffff, 0x626d74

// fixedIOVA are the kernel's drivers that, like siw, go by the address where they should by the iova.
var fixedIOVA = []string{"hfi1", "ib_qib", "vmw_pvrdma"}

type device struct {
	lib        *library
	context    *cContext
	info       rdma.Info
	monitor    monitor
	inSoftware bool // its queues are the kernel's memory

	allocMW   func(pd handle, kind int32) *cMW // if it has windows
	deallocMW func(*cMW) int32

	mu  sync.Mutex // guards xrc
	xrc *xrcDomain // opened on first use
}

// device returns the one device for a context of librdmacm's.
func (l *library) device(shared *cContext) (*device, error) {
	if shared == nil || !shared.device.isUsable() {
		return nil, errno.AddrNotAvail.With("no RDMA device has the address")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if d := l.devices[shared.device]; d != nil {
		return d, nil
	}
	if err := l.guardForks(); err != nil {
		return nil, err
	}
	// Whatever else uses librdmacm in this process reads the events of its context, so Weft opens its own.
	c, err := create(l, "ibv_open_device", func() *cContext { return l.openDevice(shared.device) })
	if err != nil {
		return nil, err
	}
	var attr cDeviceAttr
	if err := check("ibv_query_device", l.queryDevice(c, &attr)); err != nil {
		l.closeDevice(c)
		return nil, err
	}
	d := &device{lib: l, context: c, info: rdma.Info{
		Name:    unix.ByteSliceToString(c.device.name[:]),
		Atomics: attr.atomicity,
		Reads:   int(min(attr.readsIn, attr.readsOut)),
		IWARP:   c.device.transport == transportIWARP,
		SRQ:     attr.srqs > 0,
		XRC:     attr.srqs > 0 && attr.caps&capXRC != 0 && c.extension().hasXRC(),
		Windows: attr.caps&capWindows != 0 && c.allocMW != 0 && c.deallocMW != 0,
	}}
	card := unix.ByteSliceToString(c.device.sysfs[:]) + "/device"
	d.info.NUMA, d.info.PCI = sys.SeatOf(card)
	driver, _ := os.Readlink(card + "/driver") // a device in software has none
	d.inSoftware = attr.vendor == vendorRXE || attr.vendor == vendorSIW
	d.info.FixedIOVA = attr.vendor == vendorSIW || slices.Contains(fixedIOVA, filepath.Base(driver))
	d.info.TellsLastReceive = !d.inSoftware && !d.info.IWARP
	if d.info.Windows {
		purego.RegisterFunc(&d.allocMW, c.allocMW)
		purego.RegisterFunc(&d.deallocMW, c.deallocMW)
		d.info.Windows = d.canMakeWindows()
	}
	if attr.vendor == vendorSIW {
		d.coverBadOffset()
	}
	l.devices[c.device] = d
	return d, nil
}

func (d *device) Info() rdma.Info { return d.info }

// mtu returns that of a port, and fails unless the port is active.
func (d *device) mtu(port uint8) (int, error) {
	var attr cPortAttr
	if err := check("ibv_query_port", d.lib.queryPort(d.context, port, &attr)); err != nil {
		return 0, err
	}
	if attr.state != portActive {
		return 0, rdma.ErrPortDown(d.info.Name, int(port))
	}
	return 256 << (attr.mtu - mtu256), nil
}

func (d *cDevice) isUsable() bool { return d.transport == transportIB || d.transport == transportIWARP }

// guardForks keeps pinned pages from a child. Otherwise, on an older kernel, the parent's next
// write after a fork would move it to a copy that the device does not see. Where the kernel copies them
// at the fork, libibverbs does nothing.
func (l *library) guardForks() error {
	if err := check("ibv_fork_init", l.forkInit()); err != nil {
		return errno.NoData.Wrap(fmt.Errorf("on this kernel a fork would corrupt pinned memory; set RDMAV_FORK_SAFE=1: %w", err))
	}
	return nil
}

// lock counts the memory of a queue, and returns what it has counted.
func (d *device) lock(bytes uint64) uint64 {
	if d.inSoftware {
		return 0
	}
	d.lib.queueBytes.Add(bytes)
	return bytes
}

func (l *library) unlock(bytes uint64) { l.queueBytes.Add(-bytes) }
func (l *library) QueueBytes() uint64  { return l.queueBytes.Load() }
