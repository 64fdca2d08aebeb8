package bench

import (
	"math"
	"time"

	"github.com/weft-fabric/weft"
)

// A Result is the outcome of a run. It has either a Latency or a Throughput.
type Result struct {
	Test     string `json:"test"`
	Provider string `json:"provider"`
	Size     int    `json:"size"`
	Count    int    `json:"count"`
	Options
	*Latency
	*Throughput
	// AllocsPerMsg counts the allocations of both processes, to three decimals.
	AllocsPerMsg float64 `json:"allocs_per_msg"`

	// A run on device memory has a Path, and beside a Throughput also a Baseline.
	Path     *weft.Path `json:"path,omitempty"`
	Baseline *Baseline  `json:"baseline,omitempty"`
}

// A Latency describes half a round trip of messages, or the whole of an atomic
// operation, in microseconds.
type Latency struct {
	Mean float64 `json:"usec"`
	P50  float64 `json:"p50_usec"`
	P90  float64 `json:"p90_usec"`
	P99  float64 `json:"p99_usec"`
	P999 float64 `json:"p999_usec"`
}

// A Throughput describes one direction, or the sum of both. A megabyte is 10^6 bytes.
type Throughput struct {
	MsgsPerSec float64 `json:"msgs_per_sec"`
	MBPerSec   float64 `json:"mb_per_sec"`
	// Post is the mean time, in microseconds, of the call that posts a transfer of blocks.
	Post float64 `json:"post_usec,omitempty"`
}

// A measurement is what a pass yields.
type measurement struct {
	count            int
	elapsed, posting time.Duration
	laps             *laps
	allocs           uint64
	theirPath        weft.Path
}

func (m *measurement) result(job Job, provider string) Result {
	r := Result{Test: job.Test.Name, Provider: provider, Size: job.Size, Count: m.count, Options: job.Options}
	p, count := job.Test.form(&job.Options), float64(m.count)
	messages := count
	if job.Bidir || p.legs == 2 {
		messages *= 2
	}
	if legs := float64(p.legs); legs > 0 {
		leg := func(d time.Duration) float64 { return float64(d) / (legs * float64(time.Microsecond)) }
		at := func(percent float64) float64 { return leg(m.laps.percentile(percent)) }
		r.Latency = &Latency{round(leg(m.elapsed)/count, 4), at(50), at(90), at(99), at(99.9)}
	} else {
		rate := messages / m.elapsed.Seconds()
		r.Throughput = &Throughput{round(rate, 3), round(rate*float64(job.Size)/1e6, 6), round(m.posting.Seconds()*1e6/count, 3)}
	}
	r.AllocsPerMsg = round(float64(m.allocs)/messages, 3)
	return r
}

func round(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(x*scale) / scale
}
