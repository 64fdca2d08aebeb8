// Package match pairs posted receives with arriving messages.
//
// A message goes to the earliest posted receive that accepts it, and a receive
// takes the earliest waiting message that it accepts. Exact tags are hashed, so
// that neither search slows down with the number of other tags.
package match

import "github.com/weft-fabric/weft/internal/list"

// A Source stands for one sender within one Matcher.
type Source struct {
	waiting list.List[Message]
}

// A Pattern says which messages are wanted.
type Pattern struct {
	Tag    uint64
	Ignore uint64  // tag bits that may differ
	From   *Source // nil for any sender
}

func (p *Pattern) accepts(tag uint64, from *Source) bool {
	return (p.Tag^tag)&^p.Ignore == 0 && (p.From == nil || p.From == from)
}

// A Receive is a posted pattern. Its fields may not change while it is posted.
type Receive struct {
	Pattern
	ID    uint64 // the caller's
	order uint64
	node  list.Node[Receive]
}

// A Message waits for a receive. Its fields may not change while it waits.
type Message struct {
	Tag  uint64
	From *Source
	ID   uint64 // the caller's

	byTag, bySource, byArrival list.Node[Message]
}

// A Matcher holds the receives and messages that have not met.
// The zero value is empty.
type Matcher struct {
	exact  table[Receive]
	masked list.List[Receive]
	posts  uint64

	byTag   table[Message]
	waiting list.List[Message]
}

// Post adds r after all receives posted so far.
func (m *Matcher) Post(r *Receive) {
	m.posts++
	r.order = m.posts
	if r.Ignore != 0 {
		m.masked.Push(&r.node, r)
		return
	}
	if m.exact.full() {
		m.exact.grow(func(r *Receive) uint64 { return r.Tag })
	}
	m.exact.count++
	m.exact.bucket(r.Tag).Push(&r.node, r)
}

// Unpost removes r, which must be posted.
func (m *Matcher) Unpost(r *Receive) {
	if r.Ignore != 0 {
		m.masked.Remove(&r.node)
		return
	}
	m.exact.count--
	m.exact.bucket(r.Tag).Remove(&r.node)
}

// FindReceive returns the receive that a message is due to, or nil.
// The receive stays posted.
func (m *Matcher) FindReceive(tag uint64, from *Source) *Receive {
	var found *Receive
	if m.exact.count > 0 {
		for n := m.exact.bucket(tag).Head(); n != nil; n = n.Next() {
			if n.Value.accepts(tag, from) {
				found = n.Value
				break
			}
		}
	}
	for n := m.masked.Head(); n != nil && (found == nil || n.Value.order < found.order); n = n.Next() {
		if n.Value.accepts(tag, from) {
			return n.Value
		}
	}
	return found
}

// Queue adds msg after all messages waiting so far.
func (m *Matcher) Queue(msg *Message) {
	if m.byTag.full() {
		m.byTag.grow(func(msg *Message) uint64 { return msg.Tag })
	}
	m.byTag.count++
	m.byTag.bucket(msg.Tag).Push(&msg.byTag, msg)
	m.waiting.Push(&msg.byArrival, msg)
	msg.From.waiting.Push(&msg.bySource, msg)
}

// Dequeue removes msg, which must be waiting.
func (m *Matcher) Dequeue(msg *Message) {
	m.byTag.count--
	m.byTag.bucket(msg.Tag).Remove(&msg.byTag)
	m.waiting.Remove(&msg.byArrival)
	msg.From.waiting.Remove(&msg.bySource)
}

// Posted returns the number of receives for exact tags.
func (m *Matcher) Posted() int { return m.exact.count }

// Awaits reports false if no receive accepts tag, from whichever sender.
func (m *Matcher) Awaits(tag uint64) bool {
	if t := &m.exact; t.count > 0 {
		for n := t.buckets[tag*t.factor>>(t.shift&63)].Head(); n != nil; n = n.Next() {
			if n.Value.Tag == tag {
				return true
			}
		}
	}
	return !m.masked.Empty()
}

// NoMessages reports whether no message waits.
func (m *Matcher) NoMessages() bool { return m.waiting.Empty() }

// FindMessage returns the earliest waiting message that p accepts, or nil.
// The message goes on waiting.
func (m *Matcher) FindMessage(p *Pattern) *Message {
	if m.waiting.Empty() {
		return nil
	}
	return m.search(p)
}

// search walks two lists in step. Each holds every acceptable message in order
// of arrival, so the first hit in either is the answer and the shorter sets the cost.
func (m *Matcher) search(p *Pattern) *Message {
	a := m.waiting.Head()
	if p.Ignore == 0 {
		a = m.byTag.bucket(p.Tag).Head()
	}
	b := a
	if p.From != nil {
		b = p.From.waiting.Head()
	}
	for ; a != nil && b != nil; a, b = a.Next(), b.Next() {
		if p.accepts(a.Value.Tag, a.Value.From) {
			return a.Value
		}
		if p.accepts(b.Value.Tag, b.Value.From) {
			return b.Value
		}
	}
	return nil
}

// Receives yields every posted receive. The loop body may unpost the one that
// it was given, but no other.
func (m *Matcher) Receives(yield func(*Receive) bool) {
	for i := range m.exact.buckets {
		for r := range m.exact.buckets[i].All {
			if !yield(r) {
				return
			}
		}
	}
	m.masked.All(yield)
}

// Messages yields the waiting messages in order. The loop body may dequeue the
// one that it was given, but no other.
func (m *Matcher) Messages(yield func(*Message) bool) { m.waiting.All(yield) }

// Merge makes every receive and message that refers to old refer to now.
// Some of them may then accept each other; the caller pairs those up.
func (m *Matcher) Merge(old, now *Source) {
	for r := range m.Receives {
		if r.From == old {
			r.From = now
		}
	}
	for msg := range m.Messages {
		if msg.From == old || msg.From == now {
			msg.From.waiting.Remove(&msg.bySource)
			msg.From = now
			now.waiting.Push(&msg.bySource, msg)
		}
	}
}
