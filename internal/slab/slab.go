// Package slab recycles objects, and names the live ones by ids that a peer can quote.
package slab

import (
	"iter"
	"slices"

	"github.com/weft-fabric/weft/internal/index"
)

// maxSpare bounds the free objects that a slab keeps after a burst.
const maxSpare = 8192

// SlotSize is what an object costs besides itself.
const SlotSize = 16

// A Slab holds objects of one type. The zero value is empty.
// An id is a slot and a generation, so a stale one finds nothing.
type Slab[T any] struct {
	slots []slot[T]
	spare []uint32 // free slots that have kept their object
	bare  []uint32 // free slots without one
	byKey index.Index

	issued int    // the most slots that there have been
	floor  uint32 // the generation of a new slot, which is above that of any trimmed
	top    uint32 // no slot from here on is live
}

type slot[T any] struct {
	object     *T
	generation uint32 // odd while live
	listed     bool
}

// Get returns an object in the state in which it was put back.
func (s *Slab[T]) Get() (*T, uint64) {
	if len(s.spare) == 0 {
		s.restock()
	}
	last := len(s.spare) - 1
	i := s.spare[last]
	s.spare = s.spare[:last]
	place := &s.slots[i]
	place.generation++
	s.top = max(s.top, i+1)
	return place.object, uint64(place.generation)<<32 | uint64(i)
}

func (s *Slab[T]) restock() {
	i := uint32(len(s.slots))
	if last := len(s.bare) - 1; last >= 0 {
		i, s.bare = s.bare[last], s.bare[:last]
	} else {
		s.slots = append(s.slots, slot[T]{generation: s.floor})
		s.issued = max(s.issued, len(s.slots))
	}
	s.slots[i].object = new(T)
	s.spare = append(s.spare, i)
}

// Put takes back the object of a live id.
func (s *Slab[T]) Put(id uint64) {
	i := uint32(id)
	place := &s.slots[i]
	if place.generation++; place.listed {
		place.listed = false
		s.byKey.Remove(index.Slot(i + 1))
	}
	if len(s.spare) < maxSpare {
		s.spare = append(s.spare, i)
	} else {
		place.object, s.bare = nil, append(s.bare, i)
	}
	if len(s.slots) > 2*maxSpare {
		s.trim()
	}
}

// trim gives back the free slots at the end, if they are most.
func (s *Slab[T]) trim() {
	for s.top > 0 && s.slots[s.top-1].generation%2 == 0 {
		s.top--
	}
	n := max(int(s.top), maxSpare)
	if n > len(s.slots)/2 {
		return
	}
	for _, place := range s.slots[n:] {
		s.floor = max(s.floor, place.generation)
	}
	gone := func(i uint32) bool { return int(i) >= n }
	s.slots = slices.Clone(s.slots[:n])
	s.spare, s.bare = slices.DeleteFunc(s.spare, gone), slices.Clone(slices.DeleteFunc(s.bare, gone))
	s.byKey.Trim(n + 1)
}

// At returns the object of an id that is known to be live.
func (s *Slab[T]) At(id uint64) *T { return s.slots[uint32(id)].object }

// Find returns the live object of any id, or nil. It also reports whether the
// id could have been issued at all.
func (s *Slab[T]) Find(id uint64) (object *T, issued bool) {
	i, generation := uint64(uint32(id)), uint32(id>>32)
	if i >= uint64(s.issued) || generation%2 == 0 {
		return nil, false
	}
	if i < uint64(len(s.slots)) && s.slots[i].generation == generation {
		return s.slots[i].object, true
	}
	return nil, true
}

// List has an object found by h until it is put back.
func (s *Slab[T]) List(id uint64, h index.Hash) {
	s.slots[uint32(id)].listed = true
	s.byKey.Add(index.Slot(id+1), h)
}

// Listed yields, oldest first, the objects that were listed under h, and perhaps others.
func (s *Slab[T]) Listed(h index.Hash) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for at := s.byKey.First(h); at != 0; at = s.byKey.Next(at) {
			if !yield(s.slots[at-1].object) {
				return
			}
		}
	}
}
