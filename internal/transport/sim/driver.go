package sim

import (
	"time"

	"github.com/weft-fabric/weft/internal/loop"
)

var origin = time.Unix(0, 0)

// A driver is the side of a Transport that its loop sees.
type driver struct{ *Transport }

// Driver returns the driver for the loop that t is to be opened on.
func (t *Transport) Driver() loop.Driver { return driver{t} }

func (d driver) Now() time.Time          { return origin.Add(d.w.now) }
func (d driver) Go(f func())             { d.process.Go(f) }
func (d driver) Yield(ready func() bool) { d.w.Await(ready) }
func (d driver) Wake()                   { d.woken = true }
func (d driver) SetGate(open bool)       { d.gateShut = !open }

func (d driver) Poll() (woken bool) {
	woken, d.woken = d.woken, false
	return woken
}

func (d driver) SetAlarm(t time.Time) {
	if d.alarm = never; !t.IsZero() {
		d.alarm = t.Sub(origin) + 1 // a timer fires only once its time has passed
	}
}

func (d driver) Sleep(step func()) {
	for wakeAt := d.wakeAt; d.w.now < d.alarm; d.w.wait(wakeAt) {
		step()
	}
}

func (d driver) wakeAt() time.Duration {
	switch {
	case d.gateShut:
	case d.woken:
		return 0
	case d.armed || d.w.Net.Traits.Costly:
		return min(d.alarm, d.due())
	}
	return d.alarm
}
