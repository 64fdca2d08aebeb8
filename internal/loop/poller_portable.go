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

func (p *poller) signal() {
	select {
	case p.ready <- struct{}{}:
	default:
	}
}

func (p *poller) setGate(open bool) {
	if open && p.shut {
		p.signal()
	}
	p.shut = !open
}

func (p *poller) sleeper(step func()) func() {
	return func() {
		for {
			step()
			select {
			case <-p.ready:
			case <-p.alarm.C:
				return
			}
		}
	}
}

func (p *poller) setAlarm(t time.Time) {
	if t.IsZero() {
		p.alarm.Stop()
	} else {
		p.alarm.Reset(time.Until(t))
	}
}

// yield leaves all to Gosched: these transports wait for goroutines, so their callers do park.
func (*poller) yield() {}
