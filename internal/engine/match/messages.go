package match

import (
	"slices"

	"github.com/weft-fabric/weft/internal/index"
	"github.com/weft-fabric/weft/internal/list"
)

const (
	// scanLimit is how many messages a search compares before it resorts to hashing.
	scanLimit = 8
	// maxViews bounds the shapes by which messages are hashed at a time.
	maxViews = 3
)

// MessageSize bounds the memory that a long queue takes for each message.
const MessageSize = 16 + maxViews*index.SlotSize

// A Message waits for a receive. Its fields may not change while it does.
type Message struct {
	Tag  uint64
	From *Source
	ID   uint64 // the caller's

	node list.Node[Message]
	slot index.Slot // while there are views
}

// Messages is a queue of waiting messages. The zero value is empty.
type Messages struct {
	all list.List[Message]
	len int

	views []view     // the most recently used first
	slots []*Message // unused while there are no views
	free  []index.Slot
}

// A view hashes all messages for patterns of one shape. It is made by the first search that needs it.
type view struct {
	shape
	index.Index
}

// Empty reports whether no message waits.
func (q *Messages) Empty() bool { return q.len == 0 }

// Add adds m after all others.
func (q *Messages) Add(m *Message) {
	q.all.Push(&m.node, m)
	q.len++
	if m.From.waiting++; len(q.views) == 0 {
		return
	}
	q.place(m)
	for i := range q.views {
		q.views[i].add(m)
	}
}

func (q *Messages) place(m *Message) {
	m.slot = index.Slot(max(len(q.slots), 1))
	if last := len(q.free) - 1; last >= 0 {
		m.slot, q.free = q.free[last], q.free[:last]
	} else {
		q.slots = slices.Grow(q.slots, 2)[:m.slot+1]
	}
	q.slots[m.slot] = m
}

func (v *view) add(m *Message) { v.Add(m.slot, v.hash(m.Tag, m.From)) }

// Remove removes m, which waits.
func (q *Messages) Remove(m *Message) {
	q.all.Remove(&m.node)
	q.len--
	if m.From.waiting--; len(q.views) == 0 {
		return
	}
	for i := range q.views {
		q.views[i].Remove(m.slot)
	}
	q.slots[m.slot], q.free = nil, append(q.free, m.slot)
	if len(q.slots) > maxSpare && q.len < len(q.slots)/8 {
		q.dropViews()
	}
}

func (q *Messages) dropViews() { q.views, q.slots, q.free = nil, nil, nil }

// Find returns the earliest message that p accepts, or nil. It goes on waiting.
func (q *Messages) Find(p *Pattern) *Message {
	n := q.all.Head()
	for i := 0; n != nil && i < scanLimit; i, n = i+1, n.Next() {
		if p.Accepts(n.Value.Tag, n.Value.From) {
			return n.Value
		}
	}
	if n == nil || p.From != nil && p.From.waiting == 0 {
		return nil
	}
	v := q.viewFor(p.shape())
	for s := v.First(v.hash(p.Tag, p.From)); s != 0; s = v.Next(s) {
		if m := q.slots[s]; p.Accepts(m.Tag, m.From) {
			return m
		}
	}
	return nil
}

func (q *Messages) viewFor(s shape) *view {
	i := slices.IndexFunc(q.views, func(v view) bool { return v.shape == s })
	if i < 0 {
		i = q.makeView(s)
	}
	for ; i > 0; i-- {
		q.views[i], q.views[i-1] = q.views[i-1], q.views[i]
	}
	return &q.views[0]
}

// makeView adds a view, or reuses the last.
func (q *Messages) makeView(s shape) int {
	first, fresh := len(q.views) == 0, len(q.views) < maxViews
	if fresh {
		q.views = append(q.views, view{})
	}
	v := &q.views[len(q.views)-1]
	v.shape = s
	for m := range q.all.All {
		if first {
			q.place(m)
		} else if !fresh {
			v.Remove(m.slot)
		}
		v.add(m)
	}
	return len(q.views) - 1
}

// All yields the messages in order. The loop body may remove the one that it was given, but no other.
func (q *Messages) All(yield func(*Message) bool) { q.all.All(yield) }

// Merge makes the messages of old those of now.
func (q *Messages) Merge(old, now *Source) {
	if old.waiting == 0 {
		return
	}
	q.dropViews()
	for m := range q.all.All {
		if m.From == old {
			old.waiting--
			now.waiting++
			m.From = now
		}
	}
}
