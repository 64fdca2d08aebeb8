package engine

// maxSpare bounds the free objects that a slab keeps after a burst.
const maxSpare = 8192

// A slab recycles objects and names the live ones by ids that a peer can quote.
// An id is an index and a generation, so a stale one finds nothing.
type slab[T op | inbound] struct {
	slots []slabSlot[T]
	spare []uint32 // free slots that have kept their object
	bare  []uint32 // free slots without one
	found int      // the slot at which search last succeeded
}

type slabSlot[T op | inbound] struct {
	object     *T
	generation uint32 // odd while live
}

// get returns an object in the state in which it was put back.
func (s *slab[T]) get() (*T, uint64) {
	if len(s.spare) == 0 {
		s.restock()
	}
	last := len(s.spare) - 1
	index := s.spare[last]
	s.spare = s.spare[:last]
	slot := &s.slots[index]
	slot.generation++
	return slot.object, uint64(slot.generation)<<32 | uint64(index)
}

func (s *slab[T]) restock() {
	index := uint32(len(s.slots))
	if last := len(s.bare) - 1; last >= 0 {
		index, s.bare = s.bare[last], s.bare[:last]
	} else {
		s.slots = append(s.slots, slabSlot[T]{})
	}
	s.slots[index].object = new(T)
	s.spare = append(s.spare, index)
}

func (s *slab[T]) put(id uint64) {
	index := uint32(id)
	s.slots[index].generation++
	if len(s.spare) < maxSpare {
		s.spare = append(s.spare, index)
		return
	}
	s.slots[index].object = nil
	s.bare = append(s.bare, index)
}

// at returns the object of an id that is known to be live.
func (s *slab[T]) at(id uint64) *T { return s.slots[uint32(id)].object }

// find returns the live object of any id, or nil. It also reports whether the
// id could have been issued at all.
func (s *slab[T]) find(id uint64) (object *T, issued bool) {
	index, generation := uint32(id), uint32(id>>32)
	if uint64(index) >= uint64(len(s.slots)) || generation%2 == 0 {
		return nil, false
	}
	if slot := &s.slots[index]; slot.generation == generation {
		return slot.object, true
	}
	return nil, true
}

// live yields the objects in use. The loop body may get and put.
func (s *slab[T]) live(yield func(*T) bool) {
	for i := 0; i < len(s.slots); i++ { //nolint:intrange // the slots may grow
		if slot := s.slots[i]; slot.generation%2 == 1 && !yield(slot.object) {
			return
		}
	}
}

// search returns a live object that is wanted, or nil. It looks outwards from its
// last find: objects that were taken one after another tend to lie side by side,
// in either direction, and to be sought in that order.
func (s *slab[T]) search(wanted func(*T) bool) *T {
	holds := func(i int) bool {
		return i >= 0 && i < len(s.slots) && s.slots[i].generation%2 == 1 && wanted(s.slots[i].object)
	}
	for up, down := s.found, s.found-1; up < len(s.slots) || down >= 0; up, down = up+1, down-1 {
		for _, i := range [...]int{up, down} {
			if holds(i) {
				s.found = i
				return s.slots[i].object
			}
		}
	}
	return nil
}
