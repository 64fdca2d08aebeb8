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
	// MaxFrames is the most that is added to a record in place at a time.
	MaxFrames = 1<<10 + 24
	// OneLine is the most that takes a single line.
	OneLine = Line - headerSize
	// Lap is where the next record starts at the beginning again.
	Lap  = 217 * Line
	Size = Lap + maxRecord - Line
	// Capacity is how far the writer may be ahead of the reader, and still add a record.
	Capacity = Lap - maxRecord
)

// An open record has room for MaxFrames, which Room does not check.
const _ = uint(MaxLen - maxOpen - MaxFrames)

// Open is added to the label of a record that may still grow.
const Open = 1 << 30

// Memory is a ring's records. It starts as zeros, on a cache line.
type Memory [Size]byte

// A Cursor is where the next record goes, or comes from.
type Cursor struct {
	mem   *Memory
	at    uint32 // less than Lap, so that the longest record fits
	stamp uint32 // of this lap's headers; it is odd, and so never that of untouched memory

	// Total is the bytes that records have taken so far. It wraps.
	Total uint32
}

// Start returns the cursor of a ring that is new.
func Start(mem *Memory) Cursor { return Cursor{mem: mem, stamp: 1} }

// After has the processor reach the next record only once it knows zero, which is from [sys.Delay].
func (c *Cursor) After(zero uint32) { c.at += zero }

// word returns the one that starts a line, which is at most a record's length past a cursor.
func (m *Memory) word(at uint32) *atomic.Uint64 { return sys.Past[atomic.Uint64](m, at) }

// header returns that of the next record.
func (c *Cursor) header() *atomic.Uint64 { return sys.Past[atomic.Uint64](c.mem, c.at) }

// Bytes returns the first n bytes of the next record, where n is at most MaxLen.
func (c *Cursor) Bytes(n uint32) []byte { return sys.Past[[MaxLen]byte](c.mem, c.at+headerSize)[:n] }

// spanOf returns the size of a record that holds n bytes.
func spanOf(n uint32) uint32 { return (n + headerSize + Line - 1) &^ (Line - 1) }

// skip moves past a record that holds n bytes.
func (c *Cursor) skip(n uint32) {
	c.Total += spanOf(n)
	if c.at += spanOf(n); c.at >= Lap {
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
	word := r.header().Load()
	return uint32(word), uint32(word>>32) == r.stamp && uint32(word) != r.Seen
}

// IsReady is Peek without the label.
func (r *Reader) IsReady() bool {
	word := r.header().Load()
	return uint32(word>>32) == r.stamp && uint32(word) != r.Seen
}

// quickLooks come before the first pause, which takes about as long as a line between near cores.
const quickLooks = 24

// Await is Peek, with up to limit pauses. It keeps the lines of a record of n bytes in the cache meanwhile.
func (r *Reader) Await(limit int, n uint32) (label uint32, ready bool) {
	first, stamp, end := r.header(), r.stamp, r.at+spanOf(min(n, MaxLen))
	for i := range quickLooks + limit {
		if word := first.Load(); uint32(word>>32) == stamp && uint32(word) != r.Seen {
			return uint32(word), true
		}
		if i >= quickLooks {
			sys.Pause()
		}
		for at := r.at + Line; at < end; at += Line {
			r.mem.word(at).Load()
		}
	}
	return 0, false
}

// ReleaseLine is Release for a record of at most OneLine bytes that was never seen open.
func (r *Reader) ReleaseLine() { r.skip(0) }

// Release moves past the next record, which holds n bytes. On the next lap a header may be
// due on any of its lines, and what they hold now must not pass for that.
func (r *Reader) Release(n uint32) {
	mem, end, next := r.mem, r.at+spanOf(min(n, MaxLen)), uint64(r.stamp+2)
	for at := r.at + Line; at < end; at += Line {
		if mem.word(at).Load()>>32 == next {
			mem.word(at).Store(0)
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
	used      uint32 // of the next record
	openBelow uint32 // maxOpen in a run, and otherwise zero
	Taken     uint32 // the reader's Total, when last looked at

	// Asleep is Waiting or Gone, or zero while the reader polls.
	Asleep *atomic.Uint32
}

// StartRun says that a record needs nothing more done for it, unless the reader sleeps. One that is left open will be ended soon.
func (w *Writer) StartRun() { w.openBelow = maxOpen }

// EndRun undoes StartRun, and ends the record that is open.
func (w *Writer) EndRun() {
	w.Close()
	w.openBelow = 0
}

// InRun reports whether StartRun is in effect.
func (w *Writer) InRun() bool { return w.openBelow != 0 }

// Full reports whether there is no room for a record, as far as w knows.
func (w *Writer) Full() bool { return w.Total-w.Taken > Capacity }

// Room returns where the next bytes go, unless the ring is full.
func (w *Writer) Room() *[MaxFrames]byte {
	return sys.Past[[MaxFrames]byte](w.mem, w.at+headerSize+w.used)
}

// Commit hands the reader n more bytes, and reports whether their record is still open. If not, Advance must follow.
func (w *Writer) Commit(n int) bool {
	w.used += uint32(n)
	word := uint64(w.stamp)<<32 + uint64(w.used)
	open := w.used < w.openBelow && w.Asleep.Load() == 0
	if open {
		word += Open
	}
	sys.Publish(w.header(), word)
	return open
}

// Publish hands the reader the whole of a record of n bytes, whose label is n plus more. Advance must follow.
func (w *Writer) Publish(n, more uint32) {
	w.used = n
	sys.Publish(w.header(), uint64(w.stamp)<<32|uint64(n+more))
}

// Advance starts the next record, and returns the length of the last.
func (w *Writer) Advance() uint32 {
	n := w.used
	w.skip(n)
	w.used = 0
	return n
}

// Close ends the record that is open, if one is.
func (w *Writer) Close() {
	if w.used > 0 {
		w.close()
	}
}

func (w *Writer) close() {
	w.Publish(w.used, 0)
	w.Advance()
}

// Ahead returns the ring from the next record on, up to n bytes of it.
func (w *Writer) Ahead(n uint32) []byte { return w.mem[w.at:min(w.at+n, Size)] }

// Span returns the lines of a next record of n bytes, where n is at most MaxLen.
func (w *Writer) Span(n uint32) []byte { return sys.Past[[maxRecord]byte](w.mem, w.at)[:headerSize+n] }
