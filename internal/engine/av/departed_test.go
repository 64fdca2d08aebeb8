package av

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestDepartedAreNamedForAWhileAndTheLastForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := expect.Value(loop.New(nil))(t)
		defer l.Close()
		var d departed
		const last = 5 * maxDeparted / 2
		for handle := range Addr(last + 1) {
			d.add(l, handle, strconv.Itoa(int(handle)))
		}
		for _, step := range []struct {
			after       time.Duration
			known, gone Addr
		}{{0, last - maxDeparted, 0}, {keepDeparted, last - maxDeparted, 0}, {keepDeparted, last - minDeparted + 1, last - minDeparted}} {
			time.Sleep(step.after + time.Millisecond)
			l.RunTimers()
			if name, _ := d.name(step.known); name != strconv.Itoa(int(step.known)) {
				t.Errorf("%d is named %q", step.known, name)
			}
			if _, known := d.name(step.gone); known {
				t.Errorf("%d is still known", step.gone)
			}
		}
		if d.timer.Running() {
			t.Error("the timer is still running")
		}
	})
}
