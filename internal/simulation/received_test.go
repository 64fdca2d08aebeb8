package simulation

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

// received checks an entry of the receive o, and reports whether it is the last.
func (s *schedule) received(o *op, entry *engine.Entry) bool {
	switch failure := entry.Failure(); {
	case failure != nil && !failure.Committed:
		if o.claimed != nil {
			fail("%v did not get the message that was claimed: %v", o, failure.Err)
		}
		if !o.is(engine.Peek) || !errors.Is(failure.Err, errno.NoMessage) {
			o.checkExplained(o.peer, failure.Err)
		}
		if !o.is(engine.MultiRecv) && !all(o.buf, blank) {
			fail("%v consumed nothing, but its buffer has changed", o)
		}
		return true
	case entry.Flags != engine.MultiRecv:
		m := o.identify(entry)
		o.checkMatch(m, entry)
		if !o.is(engine.Peek | engine.Discard) {
			o.checkContents(m, entry)
		}
	}
	return !o.is(engine.MultiRecv) || entry.Flags&engine.MultiRecv != 0
}

// identify returns the send that entry describes.
func (o *op) identify(entry *engine.Entry) *op {
	env := envelope{entry.Flags & (engine.Tagged | engine.RemoteData), entry.Tag, entry.Data, entry.Len}
	if entry.Failure() != nil {
		env.length += entry.Overflow
	}
	m := o.e.seat.messages[env]
	if m == nil {
		fail("%v got a message that nobody sent: %+v", o, env)
	}
	return m
}

func (o *op) accepts(m *op) bool {
	return o.is(engine.Tagged) == m.is(engine.Tagged) && (o.Tag^m.Tag)&^o.Ignore == 0 && (o.peer == nil || o.peer == m.e.seat)
}

func (o *op) checkMatch(m *op, entry *engine.Entry) {
	e, looks := o.e, o.is(engine.Peek) && !o.is(engine.Claim|engine.Discard)
	kept := !e.cfg.Table && e.named[entry.From] == m.e.seat // although it has been removed
	switch listed := entry.From != 0 && entry.From>>63 == 0; {
	case listed && o.removals == e.removals && entry.From != e.handles[m.e.seat] && !kept, !listed && e.av != nil && !e.relisted[m.e.seat]:
		fail("%v says that %v is from %#x", o, m, entry.From)
	case o.claimed == m:
		return
	case o.claimed != nil || !o.accepts(m):
		fail("%v was matched with %v", o, m)
	case m.hadNoEffect():
		fail("%v got %v, which is said to have had no effect", o, m)
	case m.taker != nil && (!looks || m.taker.number < o.number && m.taker.surelyAccepts(m)):
		fail("%v got %v, which %v has had", o, m, m.taker)
	}
	if !looks {
		m.taker = o
	}
	if o.is(engine.Claim) {
		o.claimed, e.claims = m, append(e.claims, o)
		if o.blocking {
			o.Context = entry.Context
		}
	}
	seen := sighting{receive: o, send: m}
	if o.is(engine.MultiRecv) && entry.Len > 0 {
		seen.place = reflect.ValueOf(entry.Buf).Pointer()
	}
	e.checkOrder(seen)
}

func (o *op) checkContents(m *op, entry *engine.Entry) {
	want := payload(m.number, min(len(m.buf), len(o.buf)))
	got, rest := o.buf[:len(want)], o.buf[len(want):]
	if o.is(engine.MultiRecv) {
		got, rest = entry.Buf, nil
		defer fill(got, reclaimed)
	}
	switch failure := entry.Failure(); {
	case failure != nil && !errors.Is(failure.Err, errno.Truncated):
		// A sender that gives up a message aborts its receive.
		if !errors.Is(failure.Err, errno.ConnAborted) || !m.canceled && m.e.phase < closing {
			o.checkExplained(m.e.seat, failure.Err)
		}
		if leaked(got) {
			fail("%v got what was put in the buffer of %v afterwards", o, m)
		}
	case (failure != nil) != (len(want) < len(m.buf)), entry.Len != len(want):
		fail("%v got %d bytes of %v, with %+v", o, entry.Len, m, failure)
	case !bytes.Equal(got, want) || !all(rest, blank):
		fail("%v got %v corrupted", o, m)
	}
}
