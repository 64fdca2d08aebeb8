package rails

import (
	"cmp"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
)

// A rail that goes down or falls silent says nothing, so each is watched for being late. What waits
// on a late one is sent again on another, which costs little if it was only slow. It is closed only once
// another has shown that the peer runs, so a stopped peer keeps all its rails.

const (
	// tickEvery is how often busy flows are looked at, and so how long an acknowledgement may wait.
	tickEvery = 3 * time.Millisecond
	// restEvery takes its place while all busy flows are late.
	restEvery = 100 * time.Millisecond
	// minSilence is how long a flow may be outrun by another before it is closed.
	minSilence = 500 * time.Millisecond
)

var (
	errSilent     = errno.TimedOut.With("the rail is silent, while the peer answers on another")
	errUnanswered = errno.TimedOut.With("the peer does not acknowledge what was sent")
)

// A watcher is a bond's timer. It runs only while something is under way.
type watcher struct {
	ticker loop.Timer
	onTick func() // tick, bound once
	period time.Duration
	cause  error // why the last connection ended

	unanswered time.Duration // counted in ticks, which leaves out our own stops
}

// lateness is what is known of a flow's being late.
type lateness struct {
	overdue  bool // at the last tick; once may be our own delay in reading
	late     bool
	outrunAt time.Duration // when another flow was first answered since, if one was
}

// watch has a tick come within d.
func (b *Bond) watch(d time.Duration) {
	if !b.closed && (!b.ticker.Running() || d < b.period) {
		b.period = d
		b.loop.After(&b.ticker, d, b.onTick)
	}
}

// changed follows a change in the flows that there are, or that are late.
func (b *Bond) changed() {
	b.resend()
	b.watch(0) // for the handler's sake, which must not be called from here
}

// answered notes that the peer has counted records of f.
func (f *flow) answered(now time.Duration) {
	f.b.unanswered = 0
	for _, other := range f.b.flows {
		if other.late && other.outrunAt == 0 {
			other.outrunAt = now
		}
	}
	f.moved()
}

// moved notes that f has delivered something.
func (f *flow) moved() {
	was := f.late
	if f.lateness = (lateness{}); was {
		f.b.changed()
	}
}

func (f *flow) isOverdue(now time.Duration) bool {
	return f.flights.Len() > 0 && now-max(f.flights.At(0).sentAt, f.meter.at, f.moving.at) > f.meter.patience()
}

func (b *Bond) tick() {
	if b.unanswered += b.period; b.drained != nil && b.unanswered > cmp.Or(b.set.cfg.Timeout, listen.DefaultTimeout) {
		b.fail(errUnanswered) // the handler no longer watches the peer
		return
	}
	now := b.loop.Clock()
	if b.first != nil && b.first.owed > 0 {
		b.first.ack()
	}
	for _, f := range b.flows {
		if f.owed > 0 {
			f.ack()
		}
		f.look(now)
	}
	if b.hasTimely() {
		if i := slices.IndexFunc(b.flows, func(f *flow) bool { return f.isSilent(now) }); i >= 0 {
			b.lose(b.flows[i], errSilent)
		}
	}
	for _, f := range b.flows {
		if f.late {
			b.watch(restEvery)
		} else if f.flights.Len() > 0 || !f.pieces.Empty() {
			b.watch(tickEvery)
		}
	}
	b.wake()
}

// look finds out whether f is late.
func (f *flow) look(now time.Duration) {
	if f.flights.Len() == 0 && f.isStuck(now) {
		f.ping()
	}
	overdue := f.isOverdue(now)
	if overdue && f.overdue && !f.late {
		f.late = true
		f.b.changed()
		for _, other := range f.b.flows {
			if other.flights.Len() == 0 {
				other.ping()
			}
		}
		if f.b.isDialer && !f.b.hasTimely() {
			f.b.dialRest()
		}
	}
	f.overdue = overdue
}

func (b *Bond) hasTimely() bool {
	return slices.ContainsFunc(b.flows, func(f *flow) bool { return !f.late })
}

func (f *flow) isSilent(now time.Duration) bool {
	return f.outrunAt != 0 && now-f.outrunAt > max(minSilence, 8*f.meter.patience())
}
