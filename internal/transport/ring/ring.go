// Package ring is a queue of records in memory that two processes share, one of which
// fills it. It is apart from package shm so that the engine can build a frame right
// in its record, by calls that are inlined.
//
// A record starts on a cache line with a header word, and takes as many more lines as
// it needs. It is never split: one that starts before the end of a lap runs on past it.
package ring

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/sys"
)

// The dimensions of a ring, in bytes.
const (
	Line       = 64
	headerSize = 8
	maxRecord  = 33 * Line
	// MaxLen is the most that one record holds.
	MaxLen = maxRecord - headerSize
	// OneLine is the most that takes a single line.
	OneLine = Line - headerSize
	// Lap is where the next record starts at the beginning again.
	Lap  = 217 * Line
	Size = Lap + maxRecord - Line
	// Capacity is how far the writer may be ahead of the reader, and still add a record.
	Capacity = Lap - maxRecord
)

// Memory is a ring's records. It starts as zeros, on a cache line.
type Memory [Size]byte

// A Cursor is where the next record goes, or comes from.
type Cursor struct {
	mem   *Memory
	at    uint32
	stamp uint32 // of this lap's headers; it is odd, and so never that of untouched memory

	// Total is the bytes that records have taken so far. It wraps.
	Total uint32
}

// Start returns the cursor of a ring that is new.
func Start(mem *Memory) Cursor { return Cursor{mem: mem, stamp: 1} }

func (c *Cursor) word(at uint32) *atomic.Uint64 { return sys.View[atomic.Uint64](c.mem[at:]) }

// skip moves past a record that holds n bytes.
func (c *Cursor) skip(n uint32) {
	size := (n + headerSize + Line - 1) &^ (Line - 1)
	c.Total += size
	if c.at += size; c.at >= Lap {
		c.at, c.stamp = 0, c.stamp+2
	}
}

// A Reader is the side that empties a ring.
type Reader struct{ Cursor }

// Peek returns the label of the next record, if that has been published.
func (r *Reader) Peek() (label uint32, ready bool) {
	word := r.word(r.at).Load()
	return uint32(word), uint32(word>>32) == r.stamp
}

// IsReady reports whether the next record has been published.
func (r *Reader) IsReady() bool { return uint32(r.word(r.at).Load()>>32) == r.stamp }

// Await is Peek, up to limit times. It keeps the lines of a record of n bytes in the cache meanwhile.
func (r *Reader) Await(limit int, n uint32) (label uint32, ready bool) {
	first, stamp := r.word(r.at), r.stamp
	for range limit {
		if word := first.Load(); uint32(word>>32) == stamp {
			return uint32(word), true
		}
		sys.Pause()
		for at := uint32(Line); at < headerSize+n; at += Line {
			r.word(r.at + at).Load()
		}
	}
	return 0, false
}

// Bytes returns the first n bytes of the next record, where n is at most MaxLen.
func (r *Reader) Bytes(n uint32) []byte { return r.mem[r.at+headerSize:][:n] }

// ReleaseLine is Release for a record of at most OneLine bytes.
func (r *Reader) ReleaseLine() { r.skip(0) }

// Release moves past the next record, which holds n bytes. On the next lap a header may be
// due on any of its lines, and what they hold now must not pass for that.
func (r *Reader) Release(n uint32) {
	for at := r.at + Line; at < r.at+headerSize+n; at += Line {
		if uint32(binary.NativeEndian.Uint64(r.mem[at:])>>32) == r.stamp+2 {
			r.word(at).Store(0)
		}
	}
	r.skip(n)
}

// What a reader says of itself.
const (
	Waiting = 1 // it wants to be told of the next record
	Gone    = 2 // it has closed
)

// A Writer is the side that fills a ring.
type Writer struct {
	Cursor
	used  uint32 // of the next record
	Taken uint32 // the reader's Total, when last looked at
	// Quiet is the Total below which a record needs nothing more done for it, unless the reader sleeps.
	Quiet uint32

	// Asleep is Waiting or Gone, or zero while the reader polls.
	Asleep *atomic.Uint32
}

// Full reports whether there is no room for a record, as far as w knows.
func (w *Writer) Full() bool { return w.Total-w.Taken > Capacity }

// IsQuiet reports whether the record that has just been published needs nothing more.
func (w *Writer) IsQuiet() bool { return int32(w.Quiet-w.Total) > 0 && w.Asleep.Load() == 0 }

// Len returns the bytes that have been reserved, and not yet published.
func (w *Writer) Len() int { return int(w.used) }

// Fits reports whether the next record has room for n more bytes.
func (w *Writer) Fits(n int) bool { return w.Total-w.Taken <= Capacity && n <= MaxLen-int(w.used) }

// Reserve returns the place of n more bytes of the next record, which fit.
func (w *Writer) Reserve(n int) []byte {
	start := w.at + headerSize + w.used
	w.used += uint32(n)
	return w.mem[start:][:n]
}

// Publish hands the next record to the reader. Its label is its length plus more. Advance must follow.
func (w *Writer) Publish(more uint32) {
	sys.Publish(w.word(w.at), uint64(w.stamp)<<32|uint64(w.used+more))
}

// Advance starts the next record. It is apart from Publish so that both are inlined.
func (w *Writer) Advance() {
	w.skip(w.used)
	w.used = 0
}

// Place returns the memory of a record of n bytes that starts so far past the next.
func (w *Writer) Place(from, n uint32) []byte {
	at := w.at + from
	return w.mem[min(at, Size):min(at+headerSize+n, Size)]
}
