// Package versus times two ways to do the same work side by side, so that a
// machine's changes of speed fall on both.
package versus

import (
	"slices"
	"testing"
	"time"
)

// turn is how long one side works in a round, give or take a batch.
const turn = 50 * time.Millisecond

// Run makes each iteration of b a round, in which both sides take a turn at
// batches of ops operations. It reports the median time that each took for one
// operation, and the median, least and greatest of the rounds' speed-ups.
// Choose the number of rounds with a flag such as -benchtime 21x.
func Run(b *testing.B, ops int, ours, theirs func()) {
	measure := func(batch func()) float64 {
		batch() // wakes the side that has been idle
		start, done := time.Now(), 0
		for ; time.Since(start) < turn; done += ops {
			batch()
		}
		return float64(time.Since(start)) / float64(done)
	}
	var our, their, ratios []float64
	for b.Loop() {
		x, y := measure(ours), measure(theirs)
		our, their, ratios = append(our, x), append(their, y), append(ratios, y/x)
	}
	b.ReportMetric(Median(our), "ns/op")
	b.ReportMetric(Median(their), "their-ns/op")
	b.ReportMetric(Median(ratios), "speedup")
	b.ReportMetric(slices.Min(ratios), "speedup-min")
	b.ReportMetric(slices.Max(ratios), "speedup-max")
}

// Median returns the middle one of values, or the upper of the two.
func Median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
