// Package rma is what remote memory access knows of memory: regions and their keys, the checks
// on an access, atomics, and the places at which a link reaches a region without its engine.
package rma

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Table holds the regions of one domain, by key. The zero value has none.
type Table struct {
	mu        sync.Mutex // taken after a worker's lock
	byKey     map[uint64]*Region
	byAddress addressIndex
}

// A Region is memory that peers may access. Its exported fields are fixed once
// it has been added.
type Region struct {
	Mem    memory.Run
	Pieces [][]byte // instead of Mem, for one that only the engine serves
	Key    uint64
	Base   uint64           // the address by which peers know its first byte
	Rights transport.Rights // MayRead, MayWrite
	// Allocated says that Mem is an arena block, which is freed when the region has closed.
	Allocated bool

	pins    []*regionPin
	pinning sync.Mutex // guards pins; no lock is taken under it

	counter atomic.Pointer[complete.Counter] // set under the table's lock
	closing sync.Mutex                       // keeps a second Close from returning before the first
	table   *Table
	caches  []*Cache // that have it; guarded by the table's lock
}

var errNotRegistered = errno.BadState.With("the region is closed")

// Add opens r under its key or, unless keyed, under a random one.
func (t *Table) Add(r *Region, keyed bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for taken := !keyed; taken; taken = t.byKey[r.Key] != nil {
		r.Key = random.Uint64()
	}
	if t.byKey[r.Key] != nil {
		return errno.NoKey.With(fmt.Sprintf("key %#x is in use", r.Key))
	}
	if t.byKey == nil {
		t.byKey = map[uint64]*Region{}
	}
	t.byKey[r.Key], r.table = r, t
	t.byAddress.add(r)
	return nil
}

// Len returns the number of bytes.
func (r *Region) Len() int {
	n := r.Mem.Len()
	for _, piece := range r.Pieces {
		n += len(piece)
	}
	return n
}

// addTo adds to v the n bytes of r from an offset on.
func (r *Region) addTo(v *buffer.Vector, offset, n int) {
	if r.Pieces == nil && !r.Mem.IsDevice() && v.Device == nil {
		v.Add(r.Mem.Host[offset : offset+n])
	} else if r.Pieces == nil {
		run := r.Mem.Slice(offset, offset+n)
		v.AddRun(&run)
	}
	for _, piece := range r.Pieces {
		b := piece[min(offset, len(piece)):]
		run := memory.Run{Host: b[:min(len(b), n)]}
		v.AddRun(&run)
		offset, n = max(offset-len(piece), 0), n-run.Len()
	}
}

// Counter returns the one that counts what changes r, or nil.
func (r *Region) Counter() *complete.Counter { return r.counter.Load() }

// BindCounter has c count what changes r, which a direct access would not.
func (r *Region) BindCounter(c *complete.Counter) error {
	caches, err := r.setCounter(c)
	for _, cache := range caches {
		cache.Server.Recall(r, false)
	}
	return err
}

// setCounter returns the caches that have r.
func (r *Region) setCounter(c *complete.Counter) ([]*Cache, error) {
	t := r.table
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.byKey[r.Key] != r:
		return nil, errNotRegistered
	case r.counter.Load() != nil:
		return nil, errno.Invalid.With("the region has a counter already")
	}
	if err := c.Use(1); err != nil {
		return nil, err
	}
	r.counter.Store(c)
	return slices.Clone(r.caches), nil
}

// Close fails the accesses that are under way. Once it returns, nothing touches r.
func (r *Region) Close() error {
	r.closing.Lock()
	defer r.closing.Unlock()
	t := r.table
	t.mu.Lock()
	open, caches := t.byKey[r.Key] == r, r.caches
	if r.caches = nil; open {
		delete(t.byKey, r.Key)
		t.byAddress.remove(r)
	}
	t.mu.Unlock()
	if !open {
		return errNotRegistered
	}
	for _, cache := range caches {
		cache.Server.Recall(r, true)
	}
	r.Unpin()
	return r.counter.Load().Use(-1)
}

// Describe returns the place of r for the peer of an endpoint that serves the given rights. It has no direct ones.
func (r *Region) Describe(served transport.Rights) wire.Place {
	return wire.Place{Base: r.Base, Len: r.Len(), Served: wire.Exists | uint8(r.Rights&served)}
}

// uncounted returns those of an endpoint's rights that need no counting by r.
func (r *Region) uncounted(allowed transport.Rights) transport.Rights {
	if allowed&transport.MayWrite != 0 && r.Counter() == nil {
		return allowed | transport.MayUpdate
	}
	return allowed & transport.MayRead
}

// Check returns why the region at a place would refuse n bytes at an address, or zero.
func Check(p *wire.Place, addr uint64, n int, need transport.Rights) errno.Code {
	switch offset, size := addr-p.Base, uint64(p.Len); {
	case p.Served&wire.Exists == 0:
		return errno.NoKey
	case need&^transport.Rights(p.Served) != 0:
		return errno.Access
	case offset > size || uint64(n) > size-offset:
		return errno.Fault
	}
	return 0
}
