//go:build !portable

package verbs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"syscall"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// A pin is registered memory. It keeps that alive and in place.
type pin struct {
	realm         *realm  // which it holds
	mr            rdma.MR // nil once unpinned
	mem           memory.Run
	iova          uint64 // by which requests name its first byte
	shift         uint64 // of that from the address; another connection may need it after a release
	access        rdma.Access
	byDMABuf      bool
	pinner        runtime.Pinner
	local, remote uint32
	lent          uint64 // its part of what the budget has lent

	mu       sync.Mutex // connections that have borrowed it may release it too, and bind windows
	windows  list.List[window]
	unwanted bool // it is kept only for those
	twin     *pin // takes its windows, if it has remote rights
}

// stuck keeps for ever the pins that a device would not give up.
var stuck sync.Map

func (r *realm) pin(b []byte, access rdma.Access) (*pin, error) {
	return r.pinRun(memory.Run{Host: b}, sys.Address(&b[0]), access)
}

func (r *realm) pinRun(b memory.Run, iova uint64, access rdma.Access) (*pin, error) {
	p := new(pin)
	if err := p.register(r, b, iova, access); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *pin) register(r *realm, b memory.Run, iova uint64, access rdma.Access) (err error) {
	if !r.hold() {
		return errno.NotConnected
	}
	var mr rdma.MR
	if b.IsDevice() {
		mr, p.byDMABuf, err = r.registerDevice(b.Device, iova, access)
	} else {
		p.pinner.Pin(&b.Host[0])
		mr, err = r.Register(b.Host, iova, access)
		err = r.explain(err)
	}
	if err != nil {
		p.pinner.Unpin()
		r.drop()
		return fmt.Errorf("cannot pin %d bytes: %w", b.Len(), err)
	}
	p.realm, p.mr, p.mem, p.iova, p.shift, p.access = r, mr, b, iova, iova-b.Addr(), access
	p.local, p.remote = mr.Keys()
	return nil
}

// registerDevice tries a dmabuf, and then the address, which takes a kernel module of the device's maker.
func (r *realm) registerDevice(b memory.Buffer, iova uint64, access rdma.Access) (mr rdma.MR, byDMABuf bool, err error) {
	fd, offset, err := b.Device().Expose(b.Addr(), b.Len())
	if err != nil {
		return nil, false, err
	}
	at := rdma.Range{Addr: uint64(b.Addr()), Len: b.Len()}
	if fd >= 0 {
		mr, err = r.RegisterDevice(at, iova, fd, offset, access)
		if _ = syscall.Close(fd); err == nil {
			return mr, true, nil
		}
	}
	mr, byAddress := r.RegisterDevice(at, iova, -1, 0, access)
	if byAddress != nil {
		return nil, false, fmt.Errorf("%s cannot reach the memory of %s: %w", r.info.Name, b.Device(), cmp.Or(err, byAddress))
	}
	return mr, false, nil
}

// explain names the limit on locked memory, if that may be the cause of err.
func (a *adapter) explain(err error) error {
	// With a limit of zero the kernel says that the call is not permitted.
	if !errors.Is(err, syscall.ENOMEM) && !errors.Is(err, syscall.EPERM) {
		return err
	}
	if limit := a.budget.lib.LockLimit(); limit != math.MaxUint64 {
		return errno.NoMemory.Wrap(fmt.Errorf("locked memory is limited to %d KiB (RLIMIT_MEMLOCK, ulimit -l): %w", limit>>10, err))
	}
	return err
}

func (p *pin) Place() transport.Place {
	return transport.Place{Addr: p.iova, Key: uint64(p.remote)}
}

// rangeOf returns how requests name b, which lies in p.
func (p *pin) rangeOf(b memory.Run) rdma.Range {
	return rdma.Range{Addr: b.Addr() + p.shift, Len: b.Len()}
}

// Unpin leaves p to its windows, if it has any. No peer can reach it otherwise then.
func (p *pin) Unpin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unwanted = true; p.windows.Empty() {
		p.free()
	}
}

// release ends p and its windows now, and reports whether the memory may be reused.
func (p *pin) release() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.windows.All {
		w.close()
	}
	return p.free()
}

func (p *pin) free() bool {
	if p.mr == nil {
		return true
	}
	if !p.deregister() {
		stuck.Store(p, true)
		return false
	}
	p.realm.budget.repay(p.lent)
	return true
}

// deregister reports false, and changes nothing, if the device will not give p up.
func (p *pin) deregister() bool {
	if !p.windows.Empty() || p.mr.Close() != nil {
		return false
	}
	if p.twin != nil {
		p.twin.Unpin()
	}
	p.mr, p.mem, p.twin = nil, memory.Run{}, nil
	p.pinner.Unpin()
	p.realm.drop()
	return true
}
