package engine

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/wire"
)

// Regions are the regions of one domain, by key. The zero value has none.
//
// Each worker remembers those that it has used, so serving an access takes no
// lock but its own, and closing a region visits those workers.
type Regions struct {
	mu    sync.Mutex // taken after a worker's lock
	byKey map[uint64]*Region
}

// A Region is memory that peers may access. Its exported fields are fixed once
// it has been added.
type Region struct {
	Mem    []byte
	Key    uint64
	Base   uint64 // the address by which peers know Mem[0]
	Rights Flags  // RemoteRead, RemoteWrite

	pins    []*regionPin
	pinning sync.Mutex // guards pins; no lock is taken under it

	counter atomic.Pointer[Counter] // counts what changes it; set under the table's lock
	closing sync.Mutex              // keeps a second Close from returning before the first
	table   *Regions
	workers []*worker // guarded by the table's lock
}

var (
	errRegionClosed  = errno.Canceled.With("the region was closed")
	errNotRegistered = errno.BadState.With("the region is closed")
)

// Add opens r under its key or, unless keyed, under a random one.
func (t *Regions) Add(r *Region, keyed bool) error {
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
	return nil
}

// BindCounter has c count what changes r, which a device would not.
func (r *Region) BindCounter(c *Counter) error {
	workers, err := r.setCounter(c)
	for _, w := range workers {
		w.lock()
		w.takeBack(r)
	}
	return err
}

// setCounter returns the workers that have used r.
func (r *Region) setCounter(c *Counter) ([]*worker, error) {
	t := r.table
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.byKey[r.Key] != r:
		return nil, errNotRegistered
	case r.counter.Load() != nil:
		return nil, errno.Invalid.With("the region has a counter already")
	}
	if err := c.use(1); err != nil {
		return nil, err
	}
	r.counter.Store(c)
	return slices.Clone(r.workers), nil
}

// Close fails the accesses that are under way. Once it returns, nothing touches r.
func (r *Region) Close() error {
	r.closing.Lock()
	defer r.closing.Unlock()
	t := r.table
	t.mu.Lock()
	open, workers := t.byKey[r.Key] == r, r.workers
	if r.workers = nil; open {
		delete(t.byKey, r.Key)
	}
	t.mu.Unlock()
	if !open {
		return errNotRegistered
	}
	for _, w := range workers {
		w.lock()
		w.evict(r)
		w.takeBack(r)
	}
	r.Unpin()
	return r.counter.Load().use(-1)
}

func (w *worker) evict(r *Region) {
	delete(w.regions, r.Key)
	for n := w.serving.Head(); n != nil; {
		// An answer that has been copied is past needing the region.
		if o := n.Value; (o.copied == nil || o.stage == matched) && o.stage != staged && slices.Contains(o.remote.regions[:], r) {
			o.stopServing(errRegionClosed)
			n = w.serving.Head() // that may have ended others
		} else {
			n = n.Next()
		}
	}
}

// region returns the region of a key, or nil.
func (w *worker) region(t *Regions, key uint64) *Region {
	if r := w.regions[key]; r != nil {
		return r
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.byKey[key]
	if r != nil {
		if w.regions == nil {
			w.regions = map[uint64]*Region{}
		}
		w.regions[key], r.workers = r, append(r.workers, w)
	}
	return r
}

// forgetRegions keeps long-lived regions from holding on to a stopped worker.
func (w *worker) forgetRegions() {
	for _, r := range w.regions {
		r.table.mu.Lock()
		r.workers = slices.DeleteFunc(r.workers, func(other *worker) bool { return other == w })
		r.table.mu.Unlock()
	}
	w.regions = nil
}

// span returns the memory of s, or why it may not be accessed with those rights.
func (r *Region) span(s wire.Segment, rights Flags) ([]byte, errno.Code) {
	offset, size := s.Addr-r.Base, uint64(len(r.Mem))
	switch {
	case rights&^r.Rights != 0:
		return nil, errno.Access
	case offset > size || uint64(s.Len) > size-offset:
		return nil, errno.Fault
	}
	return r.Mem[offset:][:s.Len], 0
}
