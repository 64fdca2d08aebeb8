package engine

import "testing"

func TestOnlyStrangersAtRestAreBounded(t *testing.T) {
	e := new(Endpoint)
	listed, removed := &peer{addr: 1, identity: identity{id: 1}}, &peer{addr: 2, identity: identity{id: 2}}
	inserted := &peer{identity: identity{id: 3}}
	for _, p := range []*peer{listed, removed, inserted} {
		e.beginRest(p)
	}
	removed.addr, inserted.addr = 0, 3
	e.relist(removed)
	e.relist(inserted)
	for id := range uint64(maxResting) {
		e.beginRest(&peer{identity: identity{id: 4 + id}})
	}
	if !listed.isResting || !inserted.isResting || removed.isResting || len(e.resting) != maxResting+2 {
		t.Errorf("at rest: the listed %v, the inserted %v, the removed %v, and %d in all", listed.isResting, inserted.isResting, removed.isResting, len(e.resting))
	}
}
