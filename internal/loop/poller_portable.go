//go:build !linux || portable

package loop

import "time"

// A poller has no descriptors here: all events arrive through Post.
type poller struct {
	ready chan struct{}
	alarm *time.Timer
	shut  bool
}

func (p *poller) open() error {
	p.ready = make(chan struct{}, 1)
	p.alarm = time.NewTimer(time.Hour)
	p.alarm.Stop()
	return nil
}

func (p *poller) close()     { p.alarm.Stop() }
func (p *poller) poll() bool { return false }

// Wake makes the loop ready, so that Sleep calls its function again.
func (p *poller) Wake() {
	select {
	case p.ready <- struct{}{}:
	default:
	}
}

// SetGate says whether readiness has to reach Sleep. What became ready while
// the gate was closed is reported when it opens.
func (p *poller) SetGate(open bool) {
	if open && p.shut {
		p.Wake()
	}
	p.shut = !open
}

// A Sleeper blocks a goroutine on a loop.
type Sleeper struct {
	p    *poller
	step func()
}

// NewSleeper returns a Sleeper that calls step whenever l may have become
// ready. Step must poll until nothing is ready, or close the gate.
func (l *Loop) NewSleeper(step func()) Sleeper { return Sleeper{&l.poller, step} }

// Sleep calls step at once and then on readiness, until the alarm is due.
func (s Sleeper) Sleep() {
	for {
		s.step()
		select {
		case <-s.p.ready:
		case <-s.p.alarm.C:
			return
		}
	}
}

// SetAlarm sets when Sleep returns; the zero time means never.
func (p *poller) SetAlarm(t time.Time) {
	if t.IsZero() {
		p.alarm.Stop()
	} else {
		p.alarm.Reset(time.Until(t))
	}
}
