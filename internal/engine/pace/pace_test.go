package pace

import (
	"testing"
	"time"
)

// runPace feeds p a second's worth of 1 MiB messages, and returns the share of
// the time that went to each way.
func runPace(p *Pace, clock *time.Duration, takes [2]time.Duration) (share [2]float64) {
	for end := *clock + time.Second; *clock < end; {
		w := p.Choose(*clock)
		p.Record(w, 1<<20, *clock, *clock+takes[w])
		*clock += takes[w]
		share[w] += takes[w].Seconds()
	}
	return share
}

func TestPaceFollowsTheFasterWay(t *testing.T) {
	var (
		p     Pace
		clock time.Duration
	)
	const µs = time.Microsecond
	for _, phase := range []struct {
		name  string
		takes [2]time.Duration
		want  Way
	}{
		{"caches apart", [2]time.Duration{Pulled: 100 * µs, Streamed: 250 * µs}, Pulled},
		{"caches shared", [2]time.Duration{Pulled: 100 * µs, Streamed: 45 * µs}, Streamed},
		{"sender busy", [2]time.Duration{Pulled: 100 * µs, Streamed: 10_000 * µs}, Pulled},
	} {
		if share := runPace(&p, &clock, phase.takes); p.best != phase.want || share[phase.want] < 0.9 {
			t.Errorf("%s: settled on way %d with shares %.2f, want way %d for nine tenths of the time", phase.name, p.best, share, phase.want)
		}
	}
}
