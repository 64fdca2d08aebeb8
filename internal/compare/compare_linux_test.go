package compare

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/versus"
)

// A work is what all contenders of a row do.
type work struct {
	transport, test string
	size, count     int
	loss            bool // one packet in a hundred is dropped
}

// A row is some work, and who does it. The first is held against the others.
type row struct {
	name string
	work
	contenders []contender
}

var (
	everyone = []contender{weft, libfabric, ucx}
	noUCX    = []contender{weft, libfabric}
	// Weft is always thread-safe, so through the same C program libfabric is too.
	throughC = []contender{provider, libfabricSafe}
)

var rows = []row{
	{"shm/lat", work{"shm", "lat", 8, 200_000, false}, everyone},
	{"shm/rate", work{"shm", "rate", 8, 640_000, false}, everyone},
	{"shm/bw", work{"shm", "bw", 1 << 20, 1280, false}, everyone},
	{"tcp/lat", work{"tcp", "lat", 8, 10_000, false}, everyone},
	{"tcp/rate", work{"tcp", "rate", 8, 32_000, false}, everyone},
	{"tcp/bw", work{"tcp", "bw", 1 << 20, 320, false}, everyone},
	{"udp/lat", work{"udp", "lat", 8, 5000, false}, noUCX},
	{"udp/rate", work{"udp", "rate", 8, 19_200, false}, noUCX},
	{"udp/bw", work{"udp", "bw", 1 << 20, 64, false}, noUCX},
	{"udp/lossy", work{"udp", "bw", 1 << 20, 16, true}, noUCX},
	{"c/shm/lat", work{"shm", "lat", 8, 200_000, false}, throughC},
	{"c/tcp/lat", work{"tcp", "lat", 8, 10_000, false}, throughC},
}

// Benchmark makes each iteration a round, in which the contenders take turns. It
// reports their median microseconds for a message, and how many times as fast as
// each other one the first is: the median, least and greatest of the rounds.
func Benchmark(b *testing.B) {
	p := build(b)
	for _, r := range rows {
		b.Run(r.name, func(b *testing.B) {
			times := make([][]float64, len(r.contenders))
			for b.Loop() {
				for i, c := range r.contenders {
					times[i] = append(times[i], p.measure(b, c, r.work))
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, c := range r.contenders {
				var ratios []float64
				for round, t := range times[i] {
					ratios = append(ratios, t/times[0][round])
				}
				if b.ReportMetric(versus.Median(times[i]), c.name+"-µs"); i > 0 {
					b.ReportMetric(versus.Median(ratios), "vs-"+c.name)
					b.ReportMetric(slices.Min(ratios), "vs-"+c.name+"-least")
					b.ReportMetric(slices.Max(ratios), "vs-"+c.name+"-most")
				}
			}
		})
	}
}

// Spinning contenders crawl on a busy machine, so this has them do very little.
func TestEveryContenderRuns(t *testing.T) {
	p := build(t)
	for _, r := range rows {
		if !strings.HasSuffix(r.name, "shm/lat") && r.name != "udp/rate" {
			continue
		}
		for _, c := range r.contenders {
			if r.count = 4; p.measure(t, c, r.work) <= 0 {
				t.Errorf("%s took no time for %s", c.name, r.name)
			}
		}
	}
}
