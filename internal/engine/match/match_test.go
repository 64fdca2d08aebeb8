package match

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

// A model holds what its matcher does, in order, and searches from the front.
// It keeps copies of the fields, since Merge changes the matcher's.
type model struct {
	Matcher
	sources  [4]Source
	receives []modelReceive
	messages []modelMessage
	lastID   uint64
}

type modelReceive struct {
	Pattern
	twin *Receive
}

type modelMessage struct {
	tag  uint64
	from *Source
	twin *Message
}

func wants(p Pattern, tag uint64, from *Source) bool {
	return p.Tag|p.Ignore == tag|p.Ignore && cmp.Or(p.From, from) == from
}

// Most tags are small, so that they meet.
var (
	tags  = rapid.OneOf(rapid.Uint64Range(0, 7), rapid.Uint64Range(0, 63), rapid.SampledFrom([]uint64{1 << 63, 1<<63 | 1, 1 << 32, math.MaxUint64}))
	masks = rapid.SampledFrom([]uint64{0, 0, 0, 1, 6, 0x38, 1 << 63, math.MaxUint64})
)

func (m *model) source(t *rapid.T) *Source { return &m.sources[property.Index(t, len(m.sources))] }

func (m *model) pattern(t *rapid.T) Pattern {
	p := Pattern{Tag: tags.Draw(t, "tag"), Ignore: masks.Draw(t, "ignore")}
	if rapid.Bool().Draw(t, "directed") {
		p.From = m.source(t)
	}
	return p
}

func (m *model) post(t *rapid.T) {
	m.lastID++
	r := &Receive{Pattern: m.pattern(t), ID: m.lastID}
	m.Post(r)
	m.receives = append(m.receives, modelReceive{r.Pattern, r})
}

func (m *model) queue(t *rapid.T) {
	msg := &Message{Tag: tags.Draw(t, "tag"), From: m.source(t)}
	m.Queue(msg)
	m.messages = append(m.messages, modelMessage{msg.Tag, msg.From, msg})
}

func (m *model) unpost(i int) {
	m.Unpost(m.receives[i].twin)
	m.receives = slices.Delete(m.receives, i, i+1)
}

func (m *model) dequeue(i int) {
	m.Dequeue(m.messages[i].twin)
	m.messages = slices.Delete(m.messages, i, i+1)
}

func (m *model) findReceive(t *rapid.T) {
	tag, from := tags.Draw(t, "tag"), m.source(t)
	got := m.FindReceive(tag, from)
	i := slices.IndexFunc(m.receives, func(r modelReceive) bool { return wants(r.Pattern, tag, from) })
	if i < 0 && got != nil || i >= 0 && got != m.receives[i].twin {
		t.Fatalf("tag %#x found %+v, want receive number %d", tag, got, i)
	}
	if i >= 0 && rapid.Bool().Draw(t, "take") {
		m.unpost(i)
	}
}

func (m *model) findMessage(t *rapid.T) {
	p := m.pattern(t)
	got := m.FindMessage(&p)
	i := slices.IndexFunc(m.messages, func(msg modelMessage) bool { return wants(p, msg.tag, msg.from) })
	if i < 0 && got != nil || i >= 0 && got != m.messages[i].twin {
		t.Fatalf("%+v found %+v, want message number %d", p, got, i)
	}
	if i >= 0 && rapid.Bool().Draw(t, "take") {
		m.dequeue(i)
	}
}

func (m *model) merge(t *rapid.T) {
	old, now := m.source(t), m.source(t)
	m.Merge(old, now)
	for i := range m.receives {
		if m.receives[i].From == old {
			m.receives[i].From = now
		}
	}
	for i := range m.messages {
		if m.messages[i].from == old {
			m.messages[i].from = now
		}
	}
}

func (m *model) compare(t *rapid.T) {
	receives := slices.SortedFunc(m.Receives, func(a, b *Receive) int { return cmp.Compare(a.ID, b.ID) })
	if !slices.EqualFunc(receives, m.receives, func(a *Receive, b modelReceive) bool { return a == b.twin && a.Pattern == b.Pattern }) {
		t.Fatalf("the %d receives differ from the model's %d", len(receives), len(m.receives))
	}
	messages := slices.Collect(m.Messages)
	if !slices.EqualFunc(messages, m.messages, func(a *Message, b modelMessage) bool { return a == b.twin && a.From == b.from }) {
		t.Fatalf("the %d messages differ from the model's %d", len(messages), len(m.messages))
	}
	if m.byTag.count != len(messages) || m.exact.count+len(slices.Collect(m.masked.All)) != len(receives) {
		t.Fatalf("the tables count %d messages and %d exact receives", m.byTag.count, m.exact.count)
	}
}

func burst(action func(*rapid.T)) func(*rapid.T) {
	return func(t *rapid.T) {
		for range rapid.IntRange(1, 40).Draw(t, "count") {
			action(t)
		}
	}
}

func TestAgainstModel(t *testing.T) {
	largest := 0
	property.Check(t, func(t *rapid.T) {
		m := new(model)
		t.Repeat(map[string]func(*rapid.T){
			"post":         burst(m.post),
			"queue":        burst(m.queue),
			"unpost":       func(t *rapid.T) { m.unpost(property.Index(t, len(m.receives))) },
			"dequeue":      func(t *rapid.T) { m.dequeue(property.Index(t, len(m.messages))) },
			"find receive": burst(m.findReceive),
			"find message": burst(m.findMessage),
			"merge":        m.merge,
			"":             m.compare,
		})
		largest = max(largest, min(len(m.exact.buckets), len(m.byTag.buckets)))
	})
	if largest <= minBuckets {
		t.Error("no run made both tables grow")
	}
}

func TestGrowthKeepsOrderWithinTag(t *testing.T) {
	const distinct, count = 1000, 5000
	var (
		m    Matcher
		from Source
	)
	for id := range uint64(count) {
		tag := id % distinct << 40
		m.Post(&Receive{Pattern: Pattern{Tag: tag}, ID: id})
		m.Queue(&Message{Tag: tag, From: &from, ID: id})
	}
	if len(m.exact.buckets) < count || len(m.byTag.buckets) < count {
		t.Errorf("%d and %d buckets for %d entries", len(m.exact.buckets), len(m.byTag.buckets), count)
	}
	for id := range uint64(count) {
		tag := id % distinct << 40
		r, msg := m.FindReceive(tag, &from), m.FindMessage(&Pattern{Tag: tag})
		if r == nil || msg == nil || r.ID != id || msg.ID != id {
			t.Fatalf("found %+v and %+v, want id %d", r, msg, id)
		}
		m.Unpost(r)
		m.Dequeue(msg)
	}
}

func TestRemovalWhileIterating(t *testing.T) {
	var (
		m    Matcher
		from Source
	)
	for i := range uint64(100) {
		m.Post(&Receive{Pattern: Pattern{Tag: i % 5, Ignore: i % 2}})
		m.Queue(&Message{Tag: i % 5, From: &from})
	}
	for r := range m.Receives {
		m.Unpost(r)
	}
	for msg := range m.Messages {
		m.Dequeue(msg)
	}
	if left := len(slices.Collect(m.Receives)) + len(slices.Collect(m.Messages)); left != 0 || !from.waiting.Empty() {
		t.Errorf("%d entries are left", left)
	}
}
