package loop

import (
	"runtime"
	"time"
)

// A Driver stands in for the operating system and the runtime under one loop, so
// that a simulation decides what time it is and who runs next.
type Driver interface {
	Now() time.Time

	// Go starts f, which runs only while nothing else does.
	Go(f func())
	// Yield lets others run until ready reports true.
	Yield(ready func() bool)

	// These stand in for the methods of Loop, and for its sleeper.
	Poll() bool
	Wake()
	SetGate(open bool)
	SetAlarm(t time.Time)
	Sleep(step func())
}

var epoch = time.Now()

// Now returns the time by which timers and the alarm go.
func (l *Loop) Now() time.Time {
	if l.driver != nil {
		return l.driver.Now()
	}
	return time.Now()
}

// Clock reads the monotonic clock alone, at half the cost of Now.
func (l *Loop) Clock() time.Duration {
	if l.driver != nil {
		return l.driver.Now().Sub(time.Unix(0, 0))
	}
	return time.Since(epoch)
}

// timeOf returns the time at which Clock reads d.
func (l *Loop) timeOf(d time.Duration) time.Time {
	if l.driver != nil {
		return time.Unix(0, 0).Add(d)
	}
	return epoch.Add(d)
}

// Go starts the goroutine that sleeps on l.
func (l *Loop) Go(f func()) {
	if l.driver != nil {
		l.driver.Go(f)
	} else {
		go f()
	}
}

// BeforeReceive comes before a wait on the channels a and b, of which a is
// signaled through its buffer or closed, and b is closed. Under a driver it
// returns once that wait will not block.
func (l *Loop) BeforeReceive(a, b <-chan struct{}) {
	if l.driver == nil {
		return
	}
	l.driver.Yield(func() bool {
		if len(a) > 0 {
			return true
		}
		select {
		case <-a:
		case <-b:
		default:
			return false
		}
		return true
	})
}

func (l *Loop) ready() bool {
	if l.driver != nil {
		return l.driver.Poll()
	}
	return l.poll()
}

// Wake makes the loop ready, so that Sleep calls its function again.
func (l *Loop) Wake() {
	if l.driver != nil {
		l.driver.Wake()
	} else {
		l.signal()
	}
}

// HasOneThread reports whether the runtime runs only one goroutine at a time.
func (l *Loop) HasOneThread() bool { return l.driver == nil && runtime.GOMAXPROCS(0) == 1 }

// Yield returns once Go has looked at the program's sockets, and what was ready has run.
func (l *Loop) Yield() {
	if l.driver == nil {
		l.yield()
		runtime.Gosched()
	}
}

// SetGate says whether readiness has to reach Sleep. What became ready while
// the gate was closed is reported when it opens.
func (l *Loop) SetGate(open bool) {
	if l.driver != nil {
		l.driver.SetGate(open)
	} else {
		l.setGate(open)
	}
}

// SetAlarm sets when Sleep returns; the zero time means never.
func (l *Loop) SetAlarm(t time.Time) {
	if l.driver != nil {
		l.driver.SetAlarm(t)
	} else {
		l.setAlarm(t)
	}
}

// NewSleeper returns a function that calls step at once and then whenever l may
// have become ready, until the alarm is due. Step must poll until nothing is
// ready, or close the gate.
func (l *Loop) NewSleeper(step func()) (sleep func()) {
	if l.driver != nil {
		return func() { l.driver.Sleep(step) }
	}
	return l.sleeper(step)
}
