//go:build !portable

package verbs

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"syscall"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// A pin is registered memory. It keeps that alive and in place.
type pin struct {
	realm         *realm  // which it holds
	mr            rdma.MR // nil once unpinned
	mem           []byte
	addr          uint64
	releasing     sync.Mutex // a connection that has borrowed it may do that too
	pinner        runtime.Pinner
	local, remote uint32
	lent          uint64 // its part of what the adapter has lent
}

// stuck keeps for ever the pins that a device would not give up.
var stuck sync.Map

func (r *realm) pin(b []byte, access rdma.Access) (*pin, error) {
	p := new(pin)
	if err := p.register(r, b, access); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *pin) register(r *realm, b []byte, access rdma.Access) error {
	if !r.hold() {
		return errno.NotConnected
	}
	p.pinner.Pin(&b[0])
	mr, err := r.Register(b, access)
	if err != nil {
		p.pinner.Unpin()
		r.drop()
		return r.explain(fmt.Errorf("cannot pin %d bytes: %w", len(b), err))
	}
	p.realm, p.mr, p.mem, p.addr = r, mr, b, sys.Address(&b[0])
	p.local, p.remote = mr.Keys()
	return nil
}

// explain names the limit on locked memory, if that may be the cause of err.
func (a *adapter) explain(err error) error {
	// With a limit of zero the kernel says that the call is not permitted.
	if !errors.Is(err, syscall.ENOMEM) && !errors.Is(err, syscall.EPERM) {
		return err
	}
	if limit := a.lib.LockLimit(); limit != math.MaxUint64 {
		return errno.NoMemory.Wrap(fmt.Errorf("locked memory is limited to %d KiB (RLIMIT_MEMLOCK, ulimit -l): %w", limit>>10, err))
	}
	return err
}

func (p *pin) Place() transport.Place {
	return transport.Place{Addr: p.addr, Key: uint64(p.remote)}
}
func (p *pin) Unpin() { p.release() }

// release reports whether the memory may be reused.
func (p *pin) release() bool {
	p.releasing.Lock()
	defer p.releasing.Unlock()
	if p.mr == nil {
		return true
	}
	if !p.deregister() {
		stuck.Store(p, true)
		return false
	}
	p.realm.lent.Add(-p.lent)
	return true
}

// deregister reports false, and changes nothing, if the device will not give p up.
func (p *pin) deregister() bool {
	if p.mr.Close() != nil {
		return false
	}
	p.mr, p.mem = nil, nil
	p.pinner.Unpin()
	p.realm.drop()
	return true
}
