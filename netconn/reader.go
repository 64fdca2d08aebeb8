package netconn

import (
	"cmp"
	"context"
	"io"
	"math"
	"sync"

	"github.com/weft-fabric/weft"
)

const (
	// A segment doubles, up to maxSegment, when its messages average bulkMessage.
	maxSegment  = 256 << 10
	bulkMessage = 2 << 10
	// reapLimit bounds the completions taken at a time.
	reapLimit = 256
)

// A segment is the buffer for one stretch of the stream.
type segment struct {
	buf      []byte
	start    uint64
	messages int
}

func (s *segment) end() uint64 { return s.start + uint64(len(s.buf)) }

// A reader is the receiving half of a connection.
type reader struct {
	deadline
	ep    *weft.Endpoint
	queue *weft.CompletionQueue

	mu   sync.Mutex // held throughout a Read; guards the rest
	ring [segments]segment
	head int // the segment that is being read

	// Offsets in the stream, in rising order.
	consumed, arrived, posted uint64

	length uint64            // of the stream, once it is known
	early  map[uint64]uint64 // the start and end of messages that have passed a longer one
	reaped uint64            // data messages that the writer has not been told of
	err    error             // why nothing more will arrive
}

// start posts the first segment. What is sent for the others waits in the endpoint until
// that has been read, so that a connection that says little takes little memory.
func (r *reader) start() error {
	r.length = math.MaxUint64
	// This one matches nothing. It keeps the heartbeats going while the segments are full.
	return cmp.Or(r.post(0, firstSegment), r.ep.PostRecv(&weft.Op{Tag: tagMessages, Context: segments, Flags: weft.Tagged}))
}

func (r *reader) post(i, size int) error {
	s := &r.ring[i]
	if len(s.buf) != size {
		s.buf = make([]byte, size)
	}
	s.start, s.messages = r.posted, 0
	r.posted = s.end()
	return r.ep.PostRecv(&weft.Op{
		Buf: s.buf, Tag: tagData, Ignore: tagEnd | numberMask, Context: uint64(i), Flags: weft.Tagged | weft.MultiRecv,
	})
}

func (r *reader) read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx := r.context()
	if ctx.Err() != nil || len(p) == 0 {
		return 0, context.Cause(ctx)
	}
	if err := r.await(ctx); err != nil {
		return 0, err
	}
	for n < len(p) && r.consumed < r.arrived {
		s := &r.ring[r.head]
		copied := copy(p[n:], s.buf[r.consumed-s.start:min(r.arrived, s.end())-s.start])
		n += copied
		if r.consumed += uint64(copied); r.consumed == s.end() {
			r.recycle()
		}
	}
	return n, nil
}

// await waits until there are bytes to read.
func (r *reader) await(ctx context.Context) error {
	for r.consumed == r.arrived {
		switch {
		case r.consumed == r.length:
			return io.EOF
		case r.err != nil:
			return waitError(ctx, r.err) // Close fails the receives too
		}
		if _, err := r.queue.WaitFunc(ctx, reapLimit, r.take); err != nil {
			return waitError(ctx, err)
		}
		if r.reaped >= maxMessages/4 {
			r.grant(tagMessages | r.reaped)
			r.reaped = 0
		}
	}
	return nil
}

// take accounts for a completion. Failures come after all that has arrived whole.
func (r *reader) take(c *weft.Completion) bool {
	switch {
	case r.err != nil, c.Context == segments, c.Err == nil && c.Flags == weft.MultiRecv:
	case c.Err != nil:
		r.err = c.Err
	case c.Tag&^numberMask == tagData:
		r.err = r.place(&r.ring[c.Context], c.Tag, c.Tag+uint64(c.Len))
	case c.Tag&numberMask < r.arrived, c.Len > 0:
		r.err = errGarbled
	default:
		r.length = c.Tag & numberMask
	}
	return true
}

// place notes that the bytes between two offsets have arrived in s.
func (r *reader) place(s *segment, from, to uint64) error {
	if from < max(s.start, r.arrived) || to <= from || to > min(s.end(), r.length) || len(r.early) >= maxMessages {
		return errGarbled
	}
	s.messages++
	r.reaped++
	if from > r.arrived {
		if r.early == nil {
			r.early = map[uint64]uint64{}
		}
		r.early[from] = to
		return nil
	}
	for r.arrived = to; r.early[r.arrived] != 0; {
		from, r.arrived = r.arrived, r.early[r.arrived]
		delete(r.early, from)
	}
	return nil
}

// recycle gives the segment that has been read back to the writer.
func (r *reader) recycle() {
	i, size := r.head, len(r.ring[r.head].buf)
	r.head = (i + 1) % segments
	for j := r.head; r.ring[j].buf == nil && r.err == nil; j = (j + 1) % segments {
		r.err = r.post(j, firstSegment)
	}
	if r.err != nil {
		return
	}
	if size < maxSegment && r.ring[i].messages*bulkMessage <= size {
		size *= 2
	}
	if r.err = r.post(i, size); r.err == nil {
		r.grant(tagSegment | uint64(size))
	}
}

// grant fails only with the connection, which the receives report in their turn.
func (r *reader) grant(tag uint64) { _ = inject(r.ep, tag) }
