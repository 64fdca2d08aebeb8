package engine

import (
	"testing"
	"time"
)

// pollAfter shows h a run of sends, and a poll that comes so long after its start.
func pollAfter(h *habit, sends int, delay time.Duration) {
	h.since, h.run = time.Second, sends
	h.judge(time.Second + delay)
}

// sendsUntilTrusted returns how many prompt sends h asks for.
func sendsUntilTrusted(t *testing.T, h *habit) int {
	t.Helper()
	for sends := range 2 * maxTrial {
		if h.trusted() {
			return sends
		}
		pollAfter(h, 1, 0)
	}
	t.Fatalf("never trusted: %+v", *h)
	return 0
}

func wantTrial(t *testing.T, h *habit, want int) {
	t.Helper()
	if got := sendsUntilTrusted(t, h); got != want {
		t.Fatalf("trusted after %d sends, want %d", got, want)
	}
}

func TestHabitTrialDoublesWithEachRunHeldTooLong(t *testing.T) {
	var h habit
	for _, want := range []int{256, 512, 1024, 2048, 4096, 8192, 8192} {
		wantTrial(t, &h, want)
		if pollAfter(&h, 64, promptWithin); !h.trusted() {
			t.Fatal("a poll just in time has cost the trust")
		}
		pollAfter(&h, 64, promptWithin+1)
	}
}

func TestHabitOnTrialAllowsForSendsThatWereNotHeld(t *testing.T) {
	const sends, allowed = 100, promptWithin + 100*promptEach
	var inTime, late habit
	pollAfter(&inTime, sends, allowed)
	wantTrial(t, &inTime, minTrial-sends)

	// Nothing was held, so the trial starts again and is no longer.
	pollAfter(&late, sends, 0)
	pollAfter(&late, sends, allowed+1)
	wantTrial(t, &late, minTrial)
}

func TestHabitPardonsAfterManyPromptSends(t *testing.T) {
	const trial = 4 * minTrial
	for _, test := range []struct{ trials, want int }{
		{pardonAfter - 2, 2 * trial},
		{pardonAfter + 1, trial},
		{10 * pardonAfter, 2 * minTrial},
	} {
		h := habit{extra: trial - minTrial}
		wantTrial(t, &h, trial)
		for range test.trials * trial {
			if pollAfter(&h, 1, 0); !h.trusted() {
				t.Fatalf("a prompt send has cost the trust: %+v", h)
			}
		}
		pollAfter(&h, 1, time.Second)
		wantTrial(t, &h, test.want)
	}
}

func TestOnlyATrustedCallersLaterSendsAreHeld(t *testing.T) {
	for name, test := range map[string]struct {
		flags                  Flags
		cheap, trusted, bursty bool
		want                   [2]bool // for the first send of a pass, and the second
	}{
		"trusted":         {flags: Report, trusted: true, want: [2]bool{false, true}},
		"bursty":          {flags: Report, trusted: true, bursty: true, want: [2]bool{true, true}},
		"bursty on trial": {flags: Report, bursty: true},
		"on trial":        {flags: Report},
		"no completion":   {trusted: true},
		"injected":        {flags: Report | Inject, trusted: true},
		"more":            {flags: More, want: [2]bool{true, true}},
		"cheap link":      {flags: Report | More, cheap: true, trusted: true},
	} {
		c := &conn{w: new(worker)}
		c.traits.Costly, c.w.habit.since = !test.cheap, 1 // a run that has begun needs no clock
		if c.w.habit.bursty = test.bursty; test.trusted {
			c.w.habit.prompt = minTrial
		}
		for range 2 {
			if got := [2]bool{c.mayHold(test.flags), c.mayHold(test.flags)}; got != test.want {
				t.Errorf("%s, in pass %d: held %v, want %v", name, c.w.passes, got, test.want)
			}
			c.w.passes++
		}
	}
}
