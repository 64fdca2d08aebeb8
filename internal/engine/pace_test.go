package engine

import (
	"testing"
	"time"
)

// runPace feeds p a second's worth of 1 MiB messages, and returns the share of
// the time that went to each way.
func runPace(p *pace, clock *time.Duration, takes [2]time.Duration) (share [2]float64) {
	for end := *clock + time.Second; *clock < end; {
		w := p.choose(*clock)
		p.record(w, 1<<20, *clock, *clock+takes[w])
		*clock += takes[w]
		share[w] += takes[w].Seconds()
	}
	return share
}

func TestPaceFollowsTheFasterWay(t *testing.T) {
	var (
		p     pace
		clock time.Duration
	)
	const µs = time.Microsecond
	for _, phase := range []struct {
		name  string
		takes [2]time.Duration
		want  way
	}{
		{"caches apart", [2]time.Duration{pulled: 100 * µs, streamed: 250 * µs}, pulled},
		{"caches shared", [2]time.Duration{pulled: 100 * µs, streamed: 45 * µs}, streamed},
		{"sender busy", [2]time.Duration{pulled: 100 * µs, streamed: 10_000 * µs}, pulled},
	} {
		if share := runPace(&p, &clock, phase.takes); p.best != phase.want || share[phase.want] < 0.9 {
			t.Errorf("%s: settled on way %d with shares %.2f, want way %d for nine tenths of the time", phase.name, p.best, share, phase.want)
		}
	}
}
