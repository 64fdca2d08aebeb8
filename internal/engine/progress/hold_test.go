package progress

import (
	"testing"
	"time"
)

// pollAfter shows h a run of sends, and a poll that comes so long after its start.
func pollAfter(h *bursts, sends int, delay time.Duration) {
	h.since, h.run = time.Second, sends
	h.judge(time.Second + delay)
}

// sendsUntilTrusted returns how many prompt sends h asks for.
func sendsUntilTrusted(t *testing.T, h *bursts) int {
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

func wantTrial(t *testing.T, h *bursts, want int) {
	t.Helper()
	if got := sendsUntilTrusted(t, h); got != want {
		t.Fatalf("trusted after %d sends, want %d", got, want)
	}
}

func TestBurstsTrialDoublesWithEachRunHeldTooLong(t *testing.T) {
	var h bursts
	for _, want := range []int{256, 512, 1024, 2048, 4096, 8192, 8192} {
		wantTrial(t, &h, want)
		if pollAfter(&h, 64, promptWithin); !h.trusted() {
			t.Fatal("a poll just in time has cost the trust")
		}
		pollAfter(&h, 64, promptWithin+1)
	}
}

func TestBurstsOnTrialAllowsForSendsThatWereNotHeld(t *testing.T) {
	const sends, allowed = 100, promptWithin + 100*promptEach
	var inTime, late bursts
	pollAfter(&inTime, sends, allowed)
	wantTrial(t, &inTime, minTrial-sends)

	// Nothing was held, so the trial starts again and is no longer.
	pollAfter(&late, sends, 0)
	pollAfter(&late, sends, allowed+1)
	wantTrial(t, &late, minTrial)
}

func TestBurstsPardonsAfterManyPromptSends(t *testing.T) {
	const trial = 4 * minTrial
	for _, test := range []struct{ trials, want int }{
		{pardonAfter - 2, 2 * trial},
		{pardonAfter + 1, trial},
		{10 * pardonAfter, 2 * minTrial},
	} {
		h := bursts{extra: trial - minTrial}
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
		trusted, long bool
		want          [2]bool // for the first send of a pass, and the second
	}{
		"trusted":              {trusted: true, want: [2]bool{false, true}},
		"after a long run":     {trusted: true, long: true, want: [2]bool{true, true}},
		"on trial":             {},
		"on trial after a run": {long: true},
	} {
		w, task := new(Worker), new(Task)
		w.bursts.since = 1 // a run that has begun needs no clock
		if w.bursts.long = test.long; test.trusted {
			w.bursts.prompt = minTrial
		}
		for range 2 {
			if got := [2]bool{w.MayHold(task), w.MayHold(task)}; got != test.want {
				t.Errorf("%s, in pass %d: held %v, want %v", name, w.passes, got, test.want)
			}
			w.passes++
		}
	}
}
