package simulation

// A sighting is a receive or a peek that has described a message.
type sighting struct {
	receive, send *op
	place         uintptr // in a multi-receive buffer, if known
}

// checkOrder checks a new sighting against those of the same sender. Entries
// need not come in the order of matching, but which receive got which message
// gives that away: no receive may get a message while an earlier one that it
// accepts is left for a later receive.
func (e *endpoint) checkOrder(seen sighting) {
	for _, other := range e.sightings {
		if other.send.e != seen.send.e || other.send == seen.send {
			continue
		}
		early, late := other, seen
		if early.send.number > late.send.number {
			early, late = late, early
		}
		r := late.receive
		if (r.number < early.receive.number || r == early.receive && late.place != 0 && late.place < early.place) && r.surelyAccepts(early.send) {
			fail("%v got %v, and left %v for %v", r, late.send, early.send, early.receive)
		}
	}
	e.sightings = append(e.sightings, seen)
}

// surelyAccepts is accepts, but for a doubt: what a stranger sent on an earlier
// connection does not come under the handle that it is given later.
func (o *op) surelyAccepts(m *op) bool {
	return o.accepts(m) && (o.peer == nil || !o.e.relisted[o.peer])
}

// checkNotPassedOver checks that no later receive has seen a message for o,
// which has been posted until now.
func (o *op) checkNotPassedOver() {
	if o.kind != receiving {
		return
	}
	for _, seen := range o.e.sightings {
		if seen.receive.number > o.number && o.surelyAccepts(seen.send) {
			fail("%v got %v, which %v was waiting for", seen.receive, seen.send, o)
		}
	}
}
