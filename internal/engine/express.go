package engine

// An express lane holds an endpoint's latest plain receives, in order, as long as messages
// arrive in that order too. They have no op and are in no matcher, which saves most
// of what a small message costs its receiver.
//
// They come after all receives that are in the matchers. Whatever adds to those or
// searches them, or the ops, spills the lane first.
type express struct {
	receives   []expressReceive // a ring, whose length is a power of two
	head, tail uint
	allowed    bool // to grow from nothing
}

type expressReceive struct {
	buf                  []byte
	tag, ignore, context uint64
	from                 *peer // nil for any
	flags                Flags
}

func (l *express) empty() bool { return l.head == l.tail }

func (l *express) full() bool { return l.tail-l.head == uint(len(l.receives)) }

func (l *express) at(i uint) *expressReceive { return &l.receives[i&uint(len(l.receives)-1)] }

// grow makes more room in l, which is empty, as long as that stays in the cache.
func (l *express) grow() {
	if n := len(l.receives); l.allowed && n < 512 {
		l.receives = make([]expressReceive, max(4, 2*n))
	}
}

// takes reports whether r accepts a message whose completion has the given flags.
func (r *expressReceive) takes(flags Flags, tag uint64, from *peer) bool {
	return r.flags == flags|Report && (r.tag^tag)&^r.ignore == 0 && (r.from == nil || r.from == from)
}

// spill moves the receives in e's lane to its matchers, and reports whether there were any.
func (e *Endpoint) spill() bool {
	if e.express.empty() {
		return false
	}
	e.spillAll()
	return true
}

func (e *Endpoint) spillAll() {
	for l := &e.express; !l.empty(); l.head++ {
		r := l.at(l.head)
		e.postOp(r)
		r.buf, r.from = nil, nil
	}
}

// postOp gives r, which has been counted, an op and a place in the matcher.
func (e *Endpoint) postOp(r *expressReceive) *op {
	kind := kindIndex(r.flags)
	o := e.newOp(r.flags, r.context)
	o.buf.first, o.buf.len = r.buf, len(r.buf)
	o.stage, o.recv.Tag, o.recv.Ignore, o.recv.ID = posted, r.tag, r.ignore, o.id
	if r.from != nil {
		o.peer, o.recv.From = r.from, &r.from.sources[kind]
	}
	if e.matchers[kind].Post(&o.recv); !e.deaf.Empty() {
		e.hear()
	}
	return o
}
