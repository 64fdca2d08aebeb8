// Package ring is a queue of records in memory that two processes share, one of which
// fills it. It is apart from package shm so that the engine can build a frame right
// in its record, by calls that are inlined.
//
// A record starts on a cache line with a header word, and takes as many more lines as
// it needs. It is never split: one that starts before the end of a lap runs on past it.
//
// In a run of short frames the writer leaves its record open. The reader sees each frame at
// once, and yet they share cache lines.
package ring

import (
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
	// maxOpen is the length from which a record is not left open.
	maxOpen = 480
	// OneLine is the most that takes a single line.
	OneLine = Line - headerSize
	// Lap is where the next record starts at the beginning again.
	Lap  = 217 * Line
	Size = Lap + maxRecord - Line
	// Capacity is how far the writer may be ahead of the reader, and still add a record.
	Capacity = Lap - maxRecord
)

// Open is added to the label of a record that may still grow.
const Open = 1 << 30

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

// word returns the first of a line.
func (c *Cursor) word(at uint32) *atomic.Uint64 { return sys.Alias[atomic.Uint64](&c.mem[at]) }

// skip moves past a record that holds n bytes.
func (c *Cursor) skip(n uint32) {
	size := (n + headerSize + Line - 1) &^ (Line - 1)
	c.Total += size
	if c.at += size; c.at >= Lap {
		c.at, c.stamp = 0, c.stamp+2
	}
}

// A Reader is the side that empties a ring.
type Reader struct {
	Cursor
	Seen uint32 // the label with which the next record was last read, or zero
}

// Peek returns the label of the next record, and whether that is news.
func (r *Reader) Peek() (label uint32, ready bool) {
	word := r.word(r.at).Load()
	return uint32(word), uint32(word>>32) == r.stamp && uint32(word) != r.Seen
}

// IsReady is Peek without the label.
func (r *Reader) IsReady() bool {
	word := r.word(r.at).Load()
	return uint32(word>>32) == r.stamp && uint32(word) != r.Seen
}

// Await is Peek, up to limit times. It keeps the lines of a record of n bytes in the cache meanwhile.
func (r *Reader) Await(limit int, n uint32) (label uint32, ready bool) {
	first, stamp := r.word(r.at), r.stamp
	for range limit {
		if word := first.Load(); uint32(word>>32) == stamp && uint32(word) != r.Seen {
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
func (r *Reader) Bytes(n uint32) []byte {
	return (*[maxRecord]byte)(r.mem[r.at : r.at+maxRecord])[headerSize:][:n]
}

// ReleaseLine is Release for a record of at most OneLine bytes that was never seen open.
func (r *Reader) ReleaseLine() { r.skip(0) }

// Release moves past the next record, which holds n bytes. On the next lap a header may be
// due on any of its lines, and what they hold now must not pass for that.
func (r *Reader) Release(n uint32) {
	words, next := sys.Alias[[maxRecord / 8]uint64](&r.mem[r.at:][:maxRecord][0]), uint64(r.stamp+2)
	for i, end := Line/8, min(int(headerSize+n+7)/8, len(words)); i < end; i += Line / 8 {
		if words[i]>>32 == next {
			r.word(r.at + 8*uint32(i)).Store(0)
		}
	}
	r.Seen = 0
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
	// InRun says that a record needs nothing more done for it, unless the reader sleeps. One that is left open will be ended soon.
	InRun bool

	// Asleep is Waiting or Gone, or zero while the reader polls.
	Asleep *atomic.Uint32
}

// Full reports whether there is no room for a record, as far as w knows.
func (w *Writer) Full() bool { return w.Total-w.Taken > Capacity }

// Len returns the bytes that the next record has so far.
func (w *Writer) Len() int { return int(w.used) }

// Room returns the ring up to where the next record would have n bytes, which is at most MaxLen, and
// the offset of its next byte. There is no room if the ring is full.
func (w *Writer) Room(n uint32) (room []byte, at int) {
	if w.Full() {
		return nil, 0
	}
	return w.mem[:w.at+headerSize+n], int(w.at + headerSize + w.used)
}

// Extend is Commit that also publishes the record as open and reports true, if that is all that it needs.
func (w *Writer) Extend(n int) bool {
	if w.used += uint32(n); !w.InRun || w.used >= maxOpen || w.Asleep.Load() != 0 {
		return false
	}
	sys.Publish(w.word(w.at), uint64(w.stamp)<<32|uint64(w.used+Open))
	return true
}

// Commit adds the first n bytes of that to the record.
func (w *Writer) Commit(n int) { w.used += uint32(n) }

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
