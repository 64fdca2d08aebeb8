//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft"
)

// userIDs are what completions report in place of the addresses of one vector.
type userIDs struct {
	always bool        // the vector was opened with FI_AV_USER_ID, so an address without an id is not reported
	inUse  atomic.Bool // changes under mu

	mu     sync.RWMutex // guards the rest
	byPeer map[weft.Peer]C.fi_addr_t
	mixed  bool // a queue of the vector's endpoints also serves those of another
	closed bool
}

// A completion does not tell which endpoint it is from, nor therefore which vector's ids to use.
var errMixedIDs = refusal(weft.ErrNoSys, "with user ids, the endpoints that receive into one queue need one address vector")

// use comes before the first id, with the lock held.
func (u *userIDs) use() error {
	if u.mixed {
		return errMixedIDs
	}
	if !u.inUse.Swap(true) {
		u.byPeer = map[weft.Peer]C.fi_addr_t{}
	}
	return nil
}

// mixing lets one caller at a time hold the locks of two vectors.
var mixing sync.Mutex

// mix notes that a queue serves both vectors, unless u has been closed.
func (u *userIDs) mix(later *userIDs) error {
	for _, mu := range []sync.Locker{&mixing, &u.mu, &later.mu} {
		mu.Lock()
		defer mu.Unlock()
	}
	switch {
	case u.closed:
	case u.inUse.Load() || later.inUse.Load():
		return errMixedIDs
	default:
		u.mixed, later.mixed = true, true
	}
	return nil
}

// reportFrom has q name the sources of its completions by v.
func (q *completionQueue) reportFrom(v *addressVector) error {
	if earlier := q.vector.Load(); earlier != nil && earlier != v {
		if err := earlier.ids.mix(&v.ids); err != nil {
			return err
		}
	}
	q.vector.Store(v)
	return nil
}

// nameSources turns the handles of package weft in from into what the program knows them by.
func (q *completionQueue) nameSources(from []C.fi_addr_t) {
	var bits contextBits
	if v := q.vector.Load(); v != nil {
		if bits = v.bits; v.ids.inUse.Load() {
			v.identify(from)
			return
		}
	}
	for i, peer := range from {
		from[i] = bits.addr(weft.Peer(peer))
	}
}

func (v *addressVector) identify(from []C.fi_addr_t) {
	v.ids.mu.RLock()
	defer v.ids.mu.RUnlock()
	for i, peer := range from {
		switch id, ok := v.ids.byPeer[weft.Peer(peer).Context(0)]; {
		case ok:
			from[i] = id
		case v.ids.always:
			from[i] = C.FI_ADDR_NOTAVAIL
		default:
			from[i] = v.bits.addr(weft.Peer(peer))
		}
	}
}

// insertAs holds the lock throughout, so that no completion shows the address without its id.
func (v *addressVector) insertAs(given name, id C.fi_addr_t) (weft.Peer, error) {
	v.ids.mu.Lock()
	defer v.ids.mu.Unlock()
	if err := v.ids.use(); err != nil {
		return weft.AnyPeer, err
	}
	peer, err := v.InsertWithTicket(given.addr, given.ticket)
	if err == nil {
		v.ids.byPeer[peer] = id
	}
	return peer, err
}

// remove undoes one insertion. The id goes with the last.
func (v *addressVector) remove(peer weft.Peer) error {
	v.ids.mu.Lock()
	defer v.ids.mu.Unlock()
	err := v.Remove(peer)
	if _, named := v.ids.byPeer[peer]; named && !v.has(peer) {
		delete(v.ids.byPeer, peer)
	}
	return err
}

//export weftSetUserID
func weftSetUserID(handle C.handle_t, addr, id C.fi_addr_t) C.int {
	return call(handle, func(v *addressVector) error {
		v.ids.mu.Lock()
		defer v.ids.mu.Unlock()
		peer := v.bits.peer(addr).Context(0)
		switch {
		case !v.ids.always:
			return invalid("the address vector was not opened with FI_AV_USER_ID")
		case !v.has(peer):
			return errNotInVector
		}
		v.ids.byPeer[peer] = id
		return nil
	})
}
