package loop

import (
	"container/heap"
	"time"
)

// longest keeps a timer's time from overflowing.
const longest = 100 * 365 * 24 * time.Hour

// A Timer calls a function from RunTimers. The zero value is stopped.
type Timer struct {
	when  time.Duration // by Clock
	fire  func()
	place int // index in the heap plus one, or zero
}

// Running reports whether t is yet to fire.
func (t *Timer) Running() bool { return t.place != 0 }

// After starts or restarts t, to call fire once d has passed.
func (l *Loop) After(t *Timer, d time.Duration, fire func()) {
	t.when, t.fire = l.Clock()+min(d, longest), fire
	if t.Running() {
		heap.Fix(&l.timers, t.place-1)
	} else {
		heap.Push(&l.timers, t)
	}
}

// Stop keeps t from firing.
func (l *Loop) Stop(t *Timer) {
	if t.Running() {
		heap.Remove(&l.timers, t.place-1)
	}
}

// NextTimer returns when the first timer is due, or the zero time.
func (l *Loop) NextTimer() time.Time {
	if len(l.timers) == 0 {
		return time.Time{}
	}
	return l.timeOf(l.timers[0].when)
}

// RunTimers fires the timers that are due.
func (l *Loop) RunTimers() {
	if len(l.timers) == 0 {
		return
	}
	for now := l.Clock(); len(l.timers) > 0 && l.timers[0].when < now; {
		t := l.timers[0]
		l.Stop(t)
		t.fire()
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].when < h[j].when }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timerHeap) Push(x any) {
	t, _ := x.(*Timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	t.place = 0
	return t
}
