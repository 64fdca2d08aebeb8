package session

import "testing"

func TestOnlyStrangersAtRestAreBounded(t *testing.T) {
	s := new(Set)
	listed, removed := &Peer{addr: 1, identity: identity{id: 1}}, &Peer{addr: 2, identity: identity{id: 2}}
	inserted := &Peer{identity: identity{id: 3}}
	for _, p := range []*Peer{listed, removed, inserted} {
		s.beginRest(p)
	}
	removed.addr, inserted.addr = 0, 3
	s.relist(removed)
	s.relist(inserted)
	for id := range uint64(maxResting) {
		s.beginRest(&Peer{identity: identity{id: 4 + id}})
	}
	if !listed.isResting || !inserted.isResting || removed.isResting || len(s.resting) != maxResting+2 {
		t.Errorf("at rest: the listed %v, the inserted %v, the removed %v, and %d in all", listed.isResting, inserted.isResting, removed.isResting, len(s.resting))
	}
}
