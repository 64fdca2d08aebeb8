//go:build !portable

package shm

import (
	"testing"
	"time"
)

func TestFillerFollowsWhereTheCoresAre(t *testing.T) {
	var f filler
	const streaming, near, far = 1700, 1900, 6400 // nanoseconds for a piece
	for _, cached := range []time.Duration{near, far, near, far} {
		wrong := 0
		for i := range 20 * trialPieces {
			streams, timed := f.next()
			took := cached
			if streams {
				took = streaming
			}
			if i%(5*samplePieces) == samplePieces-1 {
				took += time.Millisecond // an interruption
			}
			if timed {
				f.record(streams, bulkPiece, took)
			}
			if streams != (cached == far) {
				wrong++
			}
		}
		if wrong > 2*trialPieces+20 || f.streams != (cached == far) {
			t.Errorf("at %v for a cached copy, %d pieces went the slower way", cached, wrong)
		}
	}
}
