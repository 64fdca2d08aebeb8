package loop

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

func TestTimersAgainstMap(t *testing.T) {
	property.Check(t, func(t *rapid.T) { rapid.SyncTest(t, timersAgainstMap) })
}

func timersAgainstMap(t *rapid.T) {
	var (
		l      Loop // timers need no poller
		timers [12]Timer
		due    = map[int]time.Time{}
	)
	earliest := func() time.Time {
		if len(due) == 0 {
			return time.Time{}
		}
		return slices.MinFunc(slices.Collect(maps.Values(due)), time.Time.Compare)
	}
	t.Repeat(map[string]func(*rapid.T){
		"start": func(t *rapid.T) {
			i, d := property.Index(t, len(timers)), time.Duration(rapid.IntRange(0, 100).Draw(t, "delay"))
			due[i] = time.Now().Add(d)
			l.After(&timers[i], d, func() {
				when, running := due[i]
				if !running || when.After(time.Now()) || when.After(earliest()) || timers[i].Running() {
					t.Fatalf("timer %d fired out of turn", i)
				}
				delete(due, i)
			})
		},
		"stop": func(t *rapid.T) {
			i := property.Index(t, len(timers))
			l.Stop(&timers[i])
			delete(due, i)
		},
		"run": func(t *rapid.T) {
			time.Sleep(time.Duration(rapid.IntRange(0, 30).Draw(t, "sleep")))
			if l.RunTimers(); len(due) > 0 && earliest().Before(time.Now()) {
				t.Fatal("an overdue timer did not fire")
			}
		},
		"": func(t *rapid.T) {
			if !l.NextTimer().Equal(earliest()) {
				t.Fatalf("the next timer is at %v, want %v", l.NextTimer(), earliest())
			}
			for i := range timers {
				if _, want := due[i]; timers[i].Running() != want {
					t.Fatalf("timer %d: Running is not %v", i, want)
				}
			}
		},
	})
}

func TestTimerCallbackChangesTimers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			l             Loop
			first, second Timer
			fired         int
		)
		l.After(&first, 1, func() {
			l.Stop(&second)
			l.After(&first, 0, func() { fired++ })
		})
		l.After(&second, 2, func() { t.Error("a stopped timer fired") })
		// A timer that restarts itself waits for the next run, so each run ends.
		for want := range 2 {
			time.Sleep(time.Second)
			if l.RunTimers(); fired != want {
				t.Fatalf("the restarted timer fired %d times, want %d", fired, want)
			}
		}
	})
}
