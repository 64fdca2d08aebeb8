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
			streams, timed := f.next(bulkPiece)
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

func TestFillerIsNotMisledByShortEnds(t *testing.T) {
	type piece struct {
		n                 int
		cached, streaming time.Duration
	}
	// A message of 40,000 bytes between far cores.
	long, end := piece{12288, 1400, 200}, piece{3200, 150, 80}
	var f filler
	for range trialPieces {
		for _, p := range []piece{long, long, long, end} {
			switch streams, timed := f.next(p.n); {
			case timed && streams:
				f.record(true, p.n, p.streaming)
			case timed:
				f.record(false, p.n, p.cached)
			}
		}
	}
	if !f.streams {
		t.Error("the pieces go through the cache")
	}
}

func TestFillerTimesEveryPieceButNoNewPages(t *testing.T) {
	for _, size := range []int{minStreamed, 20 << 10, bulkPiece} {
		var (
			f     filler
			first = -1
			seen  [4]bool // the pieces of a message
		)
		for i := range bulkSize/size + trialPieces {
			if _, timed := f.next(size); timed {
				if seen[i%len(seen)] = true; first < 0 {
					first = i * size
				}
			}
		}
		if first < bulkSize || seen != [4]bool{true, true, true, true} {
			t.Errorf("pieces of %d bytes: the first that is timed starts at %d, and of four these are: %v", size, first, seen)
		}
	}
}
