//go:build !portable

package shm

import (
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
)

const (
	// minStreamed is the shortest piece that may go through memory.
	minStreamed = 1 << 10
	// Of samplePieces one is timed. A prime seldom meets the same piece of each message.
	samplePieces = 7
	// Of trialPieces one, which is timed, goes the other way.
	trialPieces, firstTrial = 19 * samplePieces, 2 * samplePieces
)

// A filler copies pieces into a bulk area. Between cores that share no cache, a line crosses at half
// the speed at which it goes through memory, and between near ones at twice that. Processes move, so it
// goes by how long its own copies take.
type filler struct {
	streams          bool
	pieces           uint
	last             int // the length of the last piece
	touched          int // bytes, until they make a lap of the area
	cached, streamed cost
}

// A cost holds the last two times for a byte. The less counts, since either may have been interrupted.
type cost [2]float32

func (c *cost) add(took time.Duration, n int) { c[0], c[1] = float32(took)/float32(n), c[0] }

func (c *cost) least() float32 {
	if c[1] == 0 {
		return c[0]
	}
	return min(c[0], c[1])
}

func (f *filler) fill(l *loop.Loop, dst, src []byte) {
	if len(dst) < minStreamed {
		copy(dst, src)
		return
	}
	streams, timed := f.next(len(dst))
	var start time.Duration
	if timed {
		start = l.Clock()
	}
	if streams {
		sys.Stream(dst, src)
	} else {
		copy(dst, src)
	}
	if timed {
		f.record(streams, len(dst), l.Clock()-start)
	}
}

// next says how to copy a piece of n bytes. It does not count the first lap, whose pages are new. Nor does it count the
// short end of a message: the processor buffers most of its stores, so that it seems quick wherever the reader is.
func (f *filler) next(n int) (streams, timed bool) {
	if f.touched < bulkSize {
		f.touched += n
		return false, false
	}
	isEnd := 2*n < f.last
	if f.last = n; isEnd {
		return f.streams, false
	}
	f.pieces++
	return f.streams != (f.pieces%trialPieces == firstTrial), f.pieces%samplePieces == 0
}

func (f *filler) record(streamed bool, n int, took time.Duration) {
	if streamed {
		f.streamed.add(took, n)
	} else {
		f.cached.add(took, n)
	}
	// The reader takes about twice as long to get them from memory.
	f.streams = f.streamed[0] != 0 && f.cached.least() > 2*f.streamed.least()
}
