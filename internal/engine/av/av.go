// Package av implements address vectors.
package av

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"sync"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Vector is a table of names, hashed for looking up callers.
// It is compact, since it may hold a million.
type Vector struct {
	// update orders each change with its notice to the subscribers.
	// It is taken before any worker's lock, and mu after.
	update      sync.Mutex
	subscribers list.List[Subscription]

	mu      sync.RWMutex
	entries []record
	buckets []uint32             // the first Addr of each chain
	free    []uint32             // unused Addrs, highest first
	tickets map[Addr]wire.Ticket // of the entries that have one
	holds   map[Addr]int         // keep the handles of removed entries from being reused
	seed    maphash.Seed
	bound   int
	closed  bool

	// Entries that go by the handle that their peer had as a stranger, and the reverse.
	handleOf, entryOf map[Addr]Addr
	Strangers         Strangers
}

type record struct {
	name    string
	next    uint32
	inserts uint32 // zero if the entry is free, or only held
}

var (
	errClosed = errno.BadState.With("the address vector is closed")
	errNoAddr = errno.NoEntry.With("no such peer in the address vector")
)

// New returns an empty vector.
func New() *Vector {
	return &Vector{
		buckets: make([]uint32, 8), seed: maphash.MakeSeed(),
		tickets: map[Addr]wire.Ticket{}, holds: map[Addr]int{}, handleOf: map[Addr]Addr{}, entryOf: map[Addr]Addr{},
	}
}

func (v *Vector) bucket(name string) *uint32 {
	return &v.buckets[maphash.String(v.seed, name)&uint64(len(v.buckets)-1)]
}

// link returns the link that holds name's Addr, or the zero at its chain's end.
func (v *Vector) link(name string) *uint32 {
	link := v.bucket(name)
	for *link != 0 && v.entries[*link-1].name != name {
		link = &v.entries[*link-1].next
	}
	return link
}

// Insert returns the handle of name: the one that it has, here or with an observer, or else the lowest free.
// A ticket that is not zero replaces the entry's.
func (v *Vector) Insert(name string, ticket wire.Ticket) (Addr, error) {
	v.update.Lock()
	defer v.update.Unlock()
	v.mu.Lock()
	addr, err := v.insert(name)
	if err == nil && ticket != (wire.Ticket{}) {
		v.tickets[addr] = ticket
	}
	fresh := err == nil && v.entries[addr-1].inserts == 1
	v.mu.Unlock()
	if err != nil {
		return 0, err
	}
	for s := range v.subscribers.All {
		if known := s.Observer.Inserted(addr, name); fresh && known&Stranger != 0 {
			v.mu.Lock()
			v.handleOf[addr], v.entryOf[known], fresh = known, addr, false
			v.mu.Unlock()
		}
	}
	return v.Handle(addr), nil
}

func (v *Vector) insert(name string) (Addr, error) {
	if v.closed {
		return 0, errClosed
	}
	addr := *v.link(name)
	if addr == 0 {
		if last := len(v.free) - 1; last >= 0 {
			addr, v.free = v.free[last], v.free[:last]
		} else if len(v.entries) < math.MaxInt32 {
			v.grow()
			addr = uint32(len(v.entries))
		} else {
			return 0, errno.NoMemory
		}
		v.entries[addr-1].name = name
		*v.link(name) = addr
	}
	v.entries[addr-1].inserts++
	return Addr(addr), nil
}

// grow adds a free entry. All others are in use.
func (v *Vector) grow() {
	if len(v.entries) == 2*len(v.buckets) {
		v.buckets = make([]uint32, len(v.entries))
		for i := range v.entries {
			first := v.bucket(v.entries[i].name)
			v.entries[i].next, *first = *first, uint32(i+1)
		}
	}
	v.entries = append(v.entries, record{})
}

// Remove undoes one Insert.
func (v *Vector) Remove(addr Addr) error {
	v.update.Lock()
	defer v.update.Unlock()
	v.mu.Lock()
	addr, entry, err := v.entry(addr)
	if err == nil {
		entry.inserts--
	}
	gone := err == nil && entry.inserts == 0
	if gone {
		delete(v.tickets, addr)
		delete(v.entryOf, v.handleOf[addr])
		delete(v.handleOf, addr)
		v.holds[addr]++
	}
	v.mu.Unlock()
	if gone {
		for s := range v.subscribers.All {
			s.Observer.Removed(addr)
		}
		v.Release(addr)
	}
	return err
}

// Hold is for an observer that is told of an entry's removal. It keeps the handle for the same name, until Release.
func (v *Vector) Hold(addr Addr) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.holds[addr]++
}

// Release undoes Hold.
func (v *Vector) Release(addr Addr) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.holds[addr]--; v.holds[addr] > 0 {
		return
	}
	delete(v.holds, addr)
	if entry := &v.entries[addr-1]; entry.inserts == 0 {
		*v.link(entry.name) = entry.next
		*entry = record{}
		at, _ := slices.BinarySearchFunc(v.free, uint32(addr), func(a, b uint32) int { return int(b) - int(a) })
		v.free = slices.Insert(v.free, at, uint32(addr))
	}
}

func (v *Vector) entry(handle Addr) (Addr, *record, error) {
	addr := handle
	if handle&Stranger != 0 {
		addr = v.entryOf[handle]
	}
	switch {
	case v.closed:
		return 0, nil, errClosed
	case addr-1 >= Addr(len(v.entries)) || v.entries[addr-1].inserts == 0:
		return 0, nil, errNoAddr
	}
	return addr, &v.entries[addr-1], nil
}

// Handle returns what the application knows an entry by, or one of its contexts.
func (v *Vector) Handle(addr Addr) Addr {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return cmp.Or(v.handleOf[addr.Entry()], addr).At(addr.Context())
}

// Entry undoes Handle for a stranger's, and returns zero if that stands for no entry.
func (v *Vector) Entry(handle Addr) Addr {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if addr := v.entryOf[handle.Entry()]; addr != 0 {
		return addr.At(handle.Context())
	}
	return 0
}

// Lookup returns the name of a handle.
func (v *Vector) Lookup(addr Addr) (string, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	_, entry, err := v.entry(addr)
	if err != nil {
		return "", err
	}
	return entry.name, nil
}

// Ticket returns that of a handle, or zero.
func (v *Vector) Ticket(addr Addr) (wire.Ticket, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	addr, _, err := v.entry(addr)
	return v.tickets[addr], err
}

// Find returns the entry of a name, or zero.
func (v *Vector) Find(name string) Addr {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if addr := *v.link(name); addr != 0 && v.entries[addr-1].inserts > 0 {
		return Addr(addr)
	}
	return 0
}

// Close ends the vector's use.
func (v *Vector) Close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.closed:
		return errClosed
	case v.bound > 0:
		return errno.Busy.With("an endpoint is bound to the address vector")
	}
	v.closed = true
	return nil
}

// Bind keeps v open until Unbind.
func (v *Vector) Bind() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return errClosed
	}
	v.bound++
	return nil
}

// An Observer is told of changes, one at a time.
type Observer interface {
	// Inserted returns the handle by which the application knows the peer at name already, or zero.
	Inserted(addr Addr, name string) Addr
	Removed(addr Addr)
}

// A Subscription is an observer's place among those of one vector.
type Subscription struct {
	Observer Observer
	node     list.Node[Subscription]
}

// Subscribe has s, whose owner is bound, told of every change.
func (v *Vector) Subscribe(s *Subscription) {
	v.update.Lock()
	defer v.update.Unlock()
	v.subscribers.Push(&s.node, s)
}

// Unbind undoes Bind, and Subscribe if that has been called.
func (v *Vector) Unbind(s *Subscription) {
	v.update.Lock()
	defer v.update.Unlock()
	v.subscribers.Drop(&s.node)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.bound--
}
