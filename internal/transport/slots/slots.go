// Package slots is a ring of cache lines between two processes, one of which fills
// it. It is apart from package shm so that the engine can build a short message
// right in its slot: a call costs about a tenth of that message's trip.
package slots

import (
	"structs"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/sys"
)

// The size of a ring, and of what fits in a slot.
const (
	Count  = 128
	Inline = 56
)

// ReportEvery is how many inline pieces the reader takes between telling the
// writer. A full ring always holds that many, so the writer cannot starve.
const ReportEvery = 32

// A writer that is Quiet still gets a turn after so many slots.
const turnEvery = 32

// What a reader says of itself.
const (
	Waiting = 1 // it wants to be told of the next slot
	Gone    = 2 // it has closed
)

// A Slot carries one piece of a stream, or says where it lies.
type Slot struct {
	_     structs.HostLayout
	word  atomic.Uint64 // sequence number << 32 | label
	Bytes [Inline]byte
}

// A Ring lies in shared memory, and starts as zeros.
type Ring [Count]Slot

// A Writer is the side that fills a ring.
type Writer struct {
	Ring   *Ring
	Filled uint32
	Taken  uint32 // the reader's count, when last looked at

	// Asleep is Waiting or Gone, or zero while the reader polls.
	Asleep *atomic.Uint32
	// Owed means that Asleep is going to be looked at again, after a fence.
	Owed bool
}

// Full reports whether there is no room for a slot, as far as w knows.
func (w *Writer) Full() bool { return w.Filled-w.Taken >= Count }

// Abandoned reports whether the reader has closed.
func (w *Writer) Abandoned() bool { return w.Asleep.Load() == Gone }

// Takes reports whether a slot can be filled, for someone to read.
func (w *Writer) Takes() bool { return !w.Full() && !w.Abandoned() }

// Next returns the slot to fill.
func (w *Writer) Next() *Slot { return &w.Ring[w.Filled%Count] }

// Publish hands the next slot, s, to the reader. The label of inline bytes is their number.
func (w *Writer) Publish(s *Slot, label uint32) {
	w.Filled++
	sys.Publish(&s.word, uint64(w.Filled)<<32|uint64(label))
}

// Quiet reports whether the slot just published needs nothing more done for it.
func (w *Writer) Quiet() bool { return w.Owed && w.Filled%turnEvery != 0 && w.Asleep.Load() == 0 }

// ClaimNext starts fetching the next slot for writing. The reader takes it back
// within the time of one such trip, so this pays only just before a write.
func (w *Writer) ClaimNext() { sys.PrefetchWrite(&w.Next().word) }

// A Reader is the side that empties a ring.
type Reader struct {
	Ring  *Ring
	Taken uint32
}

// Peek returns the next slot and its label, if it has been published.
func (r *Reader) Peek() (s *Slot, label uint32, ready bool) {
	s = &r.Ring[r.Taken%Count]
	word := s.word.Load()
	return s, uint32(word), uint32(word>>32) == r.Taken+1
}

// Await peeks at most n times, and reports whether the next slot has been published.
func (r *Reader) Await(n int) bool {
	word, want := &r.Ring[r.Taken%Count].word, r.Taken+1
	for range n {
		if uint32(word.Load()>>32) == want {
			return true
		}
		sys.Pause()
	}
	return false
}

// Unreported returns the inline bytes of the next slot, which has been published. It
// returns nil if there are none, or if the writer has to be told once they are taken.
func (r *Reader) Unreported() []byte {
	s, label, _ := r.Peek()
	if label > Inline || (r.Taken+1)%ReportEvery == 0 {
		return nil
	}
	return s.Bytes[:label]
}
