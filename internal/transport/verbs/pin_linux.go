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
	mr            rdma.MR // nil once unpinned
	pinner        runtime.Pinner
	addr          uint64
	local, remote uint32

	lender *adapter // if it counts among what that has lent
	size   uint64
}

// stuck keeps for ever the pins that a device would not give up.
var stuck sync.Map

func (a *adapter) pin(b []byte, access rdma.Access) (*pin, error) {
	p := new(pin)
	p.pinner.Pin(&b[0])
	var err error
	if p.mr, err = a.Register(b, access); err != nil {
		p.pinner.Unpin()
		return nil, a.explain(fmt.Errorf("cannot pin %d bytes: %w", len(b), err))
	}
	p.addr = sys.Address(&b[0])
	p.local, p.remote = p.mr.Keys()
	return p, nil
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

func (p *pin) Place() (addr uint64, key uint32) { return p.addr, p.remote }
func (p *pin) Unpin()                           { p.release() }

// release reports whether the memory may be reused.
func (p *pin) release() bool {
	if p.mr == nil {
		return true
	}
	if p.mr.Close() != nil {
		stuck.Store(p, true)
		return false
	}
	if p.mr = nil; p.lender != nil {
		p.lender.lent.Add(-p.size)
	}
	p.pinner.Unpin()
	return true
}

func (c *conn) Pin(b []byte, rights transport.Rights) (transport.Pin, error) {
	if c.adapter == nil {
		return nil, errno.NotConnected
	}
	a, size := c.adapter, uint64(len(b))
	// These pins last for as long as peers like, and connections need locked memory too.
	if limit := a.lockLimit; a.lent.Add(size) > limit/2 {
		a.lent.Add(-size)
		return nil, errno.NoMemory.With(fmt.Sprintf(
			"cannot pin %d bytes: locked memory is limited to %d KiB (RLIMIT_MEMLOCK, ulimit -l), and half is kept for connections", size, limit>>10))
	}
	p, err := a.expose(b, rights)
	if err != nil {
		a.lent.Add(-size)
		return nil, err
	}
	p.lender, p.size = a, size
	return p, nil
}

// PinEverywhere pins b on each device, by domain. Those whose atomics can be mixed
// with the processor's allow them too, if b may be written. If it fails, the
// caller unpins what it has returned.
func (p *Provider) PinEverywhere(b []byte, rights transport.Rights) (map[string]transport.Pin, error) {
	addresses, err := p.firstAddresses()
	pins := map[string]transport.Pin{}
	for _, at := range addresses {
		a, rights := p.adapterOf(at.Device), rights
		if rights&transport.MayWrite != 0 && a.info.Atomics == rdma.GlobalAtomics {
			rights |= transport.MayUpdate
		}
		if pins[a.info.Name] != nil {
			continue
		}
		pin, err := a.expose(b, rights)
		if err != nil {
			return pins, err
		}
		pins[a.info.Name] = pin
	}
	return pins, err
}

func (a *adapter) expose(b []byte, rights transport.Rights) (*pin, error) {
	var access rdma.Access
	if rights&transport.MayRead != 0 {
		access |= rdma.RemoteRead
	}
	if rights&transport.MayWrite != 0 {
		access |= rdma.LocalWrite | rdma.RemoteWrite
	}
	if rights&transport.MayUpdate != 0 {
		if a.info.Atomics == rdma.NoAtomics {
			return nil, errno.NoSys.With(a.info.Name + " has no atomic operations")
		}
		access |= rdma.LocalWrite | rdma.RemoteAtomic
	}
	return a.pin(b, access)
}

func (c *conn) Atomics() bool {
	return c.adapter != nil && c.adapter.info.Atomics == rdma.GlobalAtomics
}

func (c *conn) Domain() string {
	if c.adapter == nil {
		return ""
	}
	return c.adapter.info.Name
}
