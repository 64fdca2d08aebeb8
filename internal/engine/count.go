package engine

import (
	"slices"

	"github.com/weft-fabric/weft/internal/engine/complete"
)

// counterEvents are what a counter can be bound to, in the order of an endpoint's table.
var counterEvents = [...]Flags{Send, Recv, Read, Write, RemoteRead, RemoteWrite}

// count notes the end of an operation that has the given flags, and has moved n bytes unless it has failed.
func (e *Endpoint) count(flags Flags, n int, failed bool) {
	if flags&e.counted != 0 && flags&Peek == 0 {
		e.counters[slices.Index(counterEvents[:], flags&e.counted)].Count(&e.w.Worker, n, failed)
	}
}

// countAll is count for the successes that have the given entries.
func (e *Endpoint) countAll(event Flags, entries []Entry) {
	for i := 0; e.counted&event != 0 && i < len(entries); i++ {
		e.count(event, entries[i].Len, false)
	}
}

// countIn has c count o, and keeps c open until then.
func (o *op) countIn(c *complete.Counter) {
	o.counter = c
	_ = c.Use(1) // one that has been closed since it was checked only misses the count
	o.ep.fed.Add(c, &o.ep.w.Worker)
}

// count is that of o's endpoint, unless o has a counter of its own.
func (o *op) count(n int, failed bool) {
	if c := o.counter; c == nil {
		o.via.count(o.flags, n, failed)
	} else {
		o.dropCounter() // first, since whoever sees the count may close c
		c.Count(&o.ep.w.Worker, n, failed)
	}
}

// dropCounter undoes countIn.
func (o *op) dropCounter() {
	if o.counter != nil {
		_ = o.counter.Use(-1)
		o.counter = nil
	}
}

// size returns the bytes that the send or access o has moved. The operands of an atomic one count once.
func (o *op) size() (n int) {
	if o.flags&Atomic == 0 {
		return o.buf.Len
	}
	for _, s := range o.remote.Segments[:o.remote.Count] {
		n += s.Len
	}
	return n
}
