//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// An addressSet is some of a vector's addresses, in the order of their ranks.
type addressSet struct {
	base
	vector *addressVector
	addr   C.fi_addr_t

	mu      sync.Mutex // guards the rest
	ordered []weft.Peer
	has     map[weft.Peer]bool
}

// setFlags restrict a set to some operations, which saves nothing here.
const setFlags = C.FI_BARRIER_SET | C.FI_BROADCAST_SET | C.FI_ALLTOALL_SET | C.FI_ALLREDUCE_SET | C.FI_ALLGATHER_SET |
	C.FI_REDUCE_SCATTER_SET | C.FI_REDUCE_SET | C.FI_SCATTER_SET | C.FI_GATHER_SET

//export weftOpenSet
func weftOpenSet(self *C.struct_object, parent C.handle_t, attr *C.struct_fi_av_set_attr) C.int {
	return open(self, parent, func(v *addressVector) (object, error) {
		switch {
		case attr == nil:
			return nil, invalid("the attributes are null")
		case attr.flags&^(setFlags|C.FI_UNIVERSE) != 0:
			return nil, errBadFlags
		case attr.comm_key_size != 0:
			return nil, refusal(weft.ErrNoSys, "a set has no communication key")
		}
		first, last, stride := attr.start_addr, attr.end_addr, attr.stride
		switch {
		case attr.flags&C.FI_UNIVERSE != 0:
			first, last, stride = 0, C.FI_ADDR_NOTAVAIL, 1
		case first == C.FI_ADDR_NOTAVAIL && last == C.FI_ADDR_NOTAVAIL:
		case stride == 0 || first > last || last == C.FI_ADDR_NOTAVAIL:
			return nil, invalid("want start_addr up to end_addr with a stride, or FI_ADDR_NOTAVAIL for both")
		}
		s := &addressSet{vector: v, has: map[weft.Peer]bool{}}
		for addr := first; addr <= last && uint64(addr) < v.extent.Load(); addr += min(stride, longest) {
			if peer := v.bits.peer(addr); v.has(peer) {
				s.add(peer)
			}
		}
		s.addr = nameMembership(s)
		s.uses(v)
		return s, nil
	})
}

func (s *addressSet) close() error {
	memberships.Delete(s.addr)
	return nil
}

func (s *addressSet) members() []weft.Peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.ordered)
}

// add appends those of the peers that are new, and counts them.
func (s *addressSet) add(peers ...weft.Peer) (added int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, peer := range peers {
		if !s.has[peer] {
			s.ordered, s.has[peer] = append(s.ordered, peer), true
			added++
		}
	}
	return added
}

// filter keeps the members that are among the peers, or those that are not, and counts the others.
func (s *addressSet) filter(among bool, peers ...weft.Peer) (dropped int) {
	listed := make(map[weft.Peer]bool, len(peers))
	for _, peer := range peers {
		listed[peer] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ordered = slices.DeleteFunc(s.ordered, func(peer weft.Peer) bool {
		if listed[peer] == among {
			return false
		}
		delete(s.has, peer)
		dropped++
		return true
	})
	return dropped
}

// membersOf returns those of a set of v.
func (v *addressVector) membersOf(set *C.struct_fid_av_set) ([]weft.Peer, error) {
	s, ok := find[*addressSet](unsafe.Pointer(set))
	if !ok || s.vector != v {
		return nil, invalid("the set is not an open one of the same address vector")
	}
	return s.members(), nil
}

//export weftUnite
func weftUnite(handle C.handle_t, other *C.struct_fid_av_set) C.int {
	return call(handle, func(s *addressSet) error {
		peers, err := s.vector.membersOf(other)
		s.add(peers...)
		return err
	})
}

//export weftFilterSet
func weftFilterSet(handle C.handle_t, other *C.struct_fid_av_set, among C.bool) C.int {
	return call(handle, func(s *addressSet) error {
		peers, err := s.vector.membersOf(other)
		if err == nil {
			s.filter(bool(among), peers...)
		}
		return err
	})
}

//export weftAddMember
func weftAddMember(handle C.handle_t, addr C.fi_addr_t) C.int {
	return call(handle, func(s *addressSet) error {
		switch peer := s.vector.bits.peer(addr); {
		case peer.ContextIndex() != 0 || !s.vector.has(peer):
			return errNotInVector
		case s.add(peer) == 0:
			return invalid("the address is in the set already")
		}
		return nil
	})
}

//export weftRemoveMember
func weftRemoveMember(handle C.handle_t, addr C.fi_addr_t) C.int {
	return call(handle, func(s *addressSet) error {
		if s.filter(false, s.vector.bits.peer(addr)) == 0 {
			return invalid("the address is not in the set")
		}
		return nil
	})
}

//export weftSetAddr
func weftSetAddr(handle C.handle_t, out *C.fi_addr_t) C.int {
	return call(handle, func(s *addressSet) error {
		*out = s.addr
		return nil
	})
}
