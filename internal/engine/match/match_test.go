package match

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

// A model holds what its queues do, in order, and searches from the front.
type model struct {
	posted   Receives
	waiting  Messages
	sources  [4]Source
	receives []Receive // each with its own Flags
	messages []modelMessage
	lastID   uint64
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
	p := m.pattern(t)
	r := m.posted.Post(p.Tag, p.Ignore, p.From)
	r.Context, r.Flags = m.lastID%7, m.lastID
	m.receives = append(m.receives, *r)
}

func (m *model) queue(t *rapid.T) {
	msg := &Message{Tag: tags.Draw(t, "tag"), From: m.source(t)}
	m.waiting.Add(msg)
	m.messages = append(m.messages, modelMessage{msg.Tag, msg.From, msg})
}

func (m *model) dequeue(i int) {
	m.waiting.Remove(m.messages[i].twin)
	m.messages = slices.Delete(m.messages, i, i+1)
}

func same(a, b Receive) bool {
	return a.Pattern == b.Pattern && a.Context == b.Context && a.Flags == b.Flags
}

// found checks that got is the first receive that is wanted, and may remove it.
func (m *model) found(t *rapid.T, got *Receive, at Place, wanted func(Receive) bool) {
	i := slices.IndexFunc(m.receives, wanted)
	if i < 0 != (got == nil) || i >= 0 && !same(*got, m.receives[i]) {
		t.Fatalf("found %+v, want receive number %d", got, i)
	}
	if i >= 0 && rapid.Bool().Draw(t, "take") {
		m.posted.Remove(got, at)
		m.receives = slices.Delete(m.receives, i, i+1)
	}
}

func (m *model) findReceive(t *rapid.T) {
	tag, from := tags.Draw(t, "tag"), m.source(t)
	got, at := m.posted.Find(tag, from)
	m.found(t, got, at, func(r Receive) bool { return wants(r.Pattern, tag, from) })
}

func (m *model) findContext(t *rapid.T) {
	context, odd := uint64(property.Index(t, 8)), uint64(property.Index(t, 2))
	got, at := m.posted.FindContext(context, 1, odd)
	m.found(t, got, at, func(r Receive) bool { return r.Context == context && r.Flags%2 == odd })
}

func (m *model) drain(t *rapid.T) {
	from := m.pattern(t).From
	chosen := func(r Receive) bool { return from == nil || r.From == from }
	want := slices.DeleteFunc(slices.Clone(m.receives), func(r Receive) bool { return !chosen(r) })
	if got := m.posted.Drain(from); !slices.EqualFunc(got, want, same) {
		t.Fatalf("drained %+v, want %+v", got, want)
	}
	m.receives = slices.DeleteFunc(m.receives, chosen)
}

func (m *model) findMessage(t *rapid.T) {
	p := m.pattern(t)
	got := m.waiting.Find(&p)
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
	m.posted.Merge(old, now)
	m.waiting.Merge(old, now)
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
	messages := slices.Collect(m.waiting.All)
	if !slices.EqualFunc(messages, m.messages, func(a *Message, b modelMessage) bool { return a == b.twin && a.From == b.from }) {
		t.Fatalf("the %d messages differ from the model's %d", len(messages), len(m.messages))
	}
	if m.posted.Len() != len(m.receives) || m.waiting.Empty() != (len(messages) == 0) {
		t.Fatalf("%d receives, want %d", m.posted.Len(), len(m.receives))
	}
	posted, waiting := map[*Source]int{}, map[*Source]int{}
	for _, r := range m.receives {
		posted[r.From]++
	}
	for _, msg := range m.messages {
		waiting[msg.from]++
	}
	for i := range m.sources {
		if s := &m.sources[i]; s.Posted() != posted[s] || s.Waiting() != waiting[s] {
			t.Fatalf("source %d counts %+v, want %d and %d", i, *s, posted[s], waiting[s])
		}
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
	views := 0
	property.Check(t, func(t *rapid.T) {
		m := new(model)
		m.posted.head, m.posted.tail = math.MaxUint-2, math.MaxUint-2
		t.Repeat(map[string]func(*rapid.T){
			"post":         burst(m.post),
			"queue":        burst(m.queue),
			"dequeue":      func(t *rapid.T) { m.dequeue(property.Index(t, len(m.messages))) },
			"find receive": burst(m.findReceive),
			"find context": burst(m.findContext),
			"find message": burst(m.findMessage),
			"drain":        m.drain,
			"merge":        m.merge,
			"":             m.compare,
		})
		views = max(views, len(m.waiting.views))
	})
	if views < maxViews {
		t.Error("no run used all views")
	}
}

func TestBurstKeepsItsOrderAndLeavesLittle(t *testing.T) {
	const distinct, count = 1000, 10 * maxSpare
	var (
		posted  Receives
		waiting Messages
		from    Source
	)
	for id := range uint64(count) {
		tag := id % distinct << 40
		posted.Post(tag, 0, &from).Context = id
		waiting.Add(&Message{Tag: tag, From: &from, ID: id})
	}
	for i := uint64(distinct); i > 0; i-- {
		for id := i - 1; id < count; id += distinct {
			tag := id % distinct << 40
			r, at := posted.Find(tag, &from)
			msg := waiting.Find(&Pattern{Tag: tag})
			if r == nil || msg == nil || r.Context != id || msg.ID != id {
				t.Fatalf("found %+v and %+v, want id %d", r, msg, id)
			}
			posted.Remove(r, at)
			waiting.Remove(msg)
		}
	}
	if from != (Source{}) || cap(posted.passed) > 2*maxSpare || cap(waiting.slots) > 2*maxSpare {
		t.Errorf("the source counts %+v, and %d and %d slots are left", from, cap(posted.passed), cap(waiting.slots))
	}
}

func TestReceiveFillsACacheLine(t *testing.T) {
	if size := unsafe.Sizeof(Receive{}); size > 64 {
		t.Errorf("a receive takes %d bytes", size)
	}
}
