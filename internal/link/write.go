package link

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport/ring"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// CopyLimit is the longest payload that is copied so as to share a write.
	CopyLimit = 8 << 10
	// costlyCopy takes its place for sends that are made back to back, where a write is a system call.
	costlyCopy = 48 << 10
	// batchLimit is how much is gathered for one write.
	batchLimit = 32 << 10
	// costlyGather takes its place for the short pieces of one payload, where a write is a system call.
	costlyGather = 256 << 10
	// minPiece is the mean length from which pieces that a write can take where they lie are not copied.
	minPiece = 2 << 10
	// minLoan is the length from which a payload is not copied for a connection that may have to send it again.
	minLoan = 32 << 10
	// padLimit is the longest payload whose header is not padded. AMD's Zen 3 copies ten
	// times slower to a place 1 to 31 bytes further into its page than the source, which
	// is where a bare header puts an aligned payload in the kernel's fresh buffer.
	padLimit = 32 << 10
	// InRoom is the longest payload of a message that is sure to fit in a Room.
	InRoom = ring.MaxFrames - wire.MaxPlain
)

// A writer is the sending half. What is yet to be written is batch, then body, then behind.
type writer struct {
	Written uint64 // bytes that the connection has taken
	Blocked bool   // until the connection is writable
	Corked  bool   // the end of the last write may wait for another, or for Push
	Ended   bool   // it takes no more frames
	Fault   error  // a device has failed to give a payload, so nothing more is written

	batch     buffer.Queue
	inPlace   bool           // that lies in the connection's memory
	committed int            // bytes before it that the connection has taken, and that may wait for a write
	body      *buffer.Vector // the bytes from at to end are the payload of batch's last frame
	at, end   int
	lends     bool // the connection may keep them
	behind    buffer.Queue
	head      [64]byte  // for a message that is written at once
	short     [256]byte // for a batch that fits
}

// Queued returns the bytes that the connection has yet to take.
func (w *writer) Queued() int { return w.batch.Len() + w.end - w.at + w.behind.Len() }

// Copied returns how many of those are copies.
func (w *writer) Copied() int { return w.batch.Len() + w.behind.Len() }

// End returns where in the stream the last frame ends.
func (w *writer) End() uint64 { return w.Written + uint64(w.Queued()) }

// HasBody reports whether a payload that was given by reference is still in use.
func (w *writer) HasBody() bool { return w.body != nil }

// IsFull reports whether there is enough for a write. Otherwise Add may be called.
func (w *writer) IsFull() bool { return w.body != nil || w.batched() >= batchLimit }

// Takes reports whether Queue or Send may be called with so many bytes.
func (l *Link) Takes(size int) bool {
	queued := l.batched()
	return l.body == nil && (size <= CopyLimit && queued < batchLimit || size <= costlyCopy && queued < l.Traits.Batch)
}

// A Room is shared memory in which frames can be built.
type Room = [ring.MaxFrames]byte

// HasRoom reports whether there is one.
func (l *Link) HasRoom() bool { return l.ring != nil && l.batch.Len()|l.end == 0 && !l.ring.Full() }

// Room returns it.
func (l *Link) Room() *Room { return l.ring.Room() }

// Commit hands the peer the first n bytes of that. If it reports false, EndRecord must
// follow. They are apart so that both are inlined.
func (l *Link) Commit(n int) bool {
	l.Written += uint64(n)
	return l.ring.Commit(n)
}

// EndRecord follows Commit.
func (l *Link) EndRecord() { l.ringed.Advance() }

// Queue adds a whole message with no flags but Tagged and HasData, and keeps nothing of
// payload. It is not for a link without [Receipts]. It reports whether Takes would allow another of that size.
func (l *Link) Queue(flags wire.Flags, tag, data uint64, payload []byte) bool {
	if len(payload) > padLimit {
		l.append(l.padded(flags, tag, data, len(payload)))
		l.append(payload)
		return l.Takes(len(payload))
	}
	head, most := wire.PlainSize(flags), wire.MaxPlain+len(payload)
	room := l.reserve(min(most, len(l.short)), most)
	if wire.PutPlain((*[wire.MaxPlain]byte)(room), flags, len(payload), tag, data); len(room) >= most {
		l.batch.Commit(head + len(payload))
		sys.CopyTo(room, uint32(head), payload)
	} else {
		l.batch.Commit(head)
		l.append(payload)
	}
	return l.Takes(len(payload))
}

// Send is Queue that writes at once, unless anything is waiting. It reports whether all has been written.
func (l *Link) Send(flags wire.Flags, tag, data uint64, payload []byte) bool {
	if waiting := l.batch.Len() > 0; waiting || l.beginInPlace(len(l.short)) {
		if l.Queue(flags, tag, data, payload); !waiting {
			l.Flush(false)
		}
		return l.Queued() == 0
	}
	head := l.head[:wire.PlainSize(flags)]
	if wire.PutPlain((*[wire.MaxPlain]byte)(l.head[:]), flags, len(payload), tag, data); len(payload) > padLimit {
		head = l.padded(flags, tag, data, len(payload))
	}
	n := l.Conn.Write(head, payload)
	if l.Written += uint64(n); n == len(head)+len(payload) {
		return true
	}
	fromHead := min(n, len(head))
	l.Blocked = true
	l.append(head[fromHead:])
	l.append(payload[n-fromHead:])
	return false
}

// padded returns the header of such a message that is longer than padLimit. It is valid until the next call.
func (l *Link) padded(flags wire.Flags, tag, data uint64, size int) []byte {
	return l.encode(l.head[:0], &wire.Frame{Kind: wire.Message, Flags: flags, Size: size, Tag: tag, Data: data})
}

func (l *Link) encode(b []byte, f *wire.Frame) []byte {
	if l.libfabric != nil {
		return l.libfabric.encode(b, f)
	}
	f.Padded = f.Size > padLimit
	return wire.Append(b, f)
}

// Greet adds a step of the handshake.
func (l *Link) Greet(h *wire.Hello) { l.append(wire.AppendHello(nil, h)) }

// Signal adds a frame without payload, unless the link has ended. A Bye ends it.
func (l *Link) Signal(f *wire.Frame) {
	if l.Ended {
		return
	}
	q, room := l.tail(f.HeaderBound())
	q.Commit(len(l.encode(room[:0], f)))
	l.Ended = f.Kind == wire.Bye
}

// Report is Signal for a Ping or a Pong, which says how much has been read. A link without [Pings] has neither.
func (l *Link) Report(kind wire.Kind) {
	if !l.Ended && !l.Lacks(Pings) {
		q, room := l.tail(wire.PingSize)
		wire.PutPing((*[wire.PingSize]byte)(room), kind, l.Read)
		q.Commit(wire.PingSize)
	}
}

// tail returns where the next frame goes, and room there for n bytes.
func (l *Link) tail(n int) (*buffer.Queue, []byte) {
	if l.body != nil {
		return &l.behind, l.behind.Reserve(n)
	}
	return &l.batch, l.reserve(n, n)
}

// Add adds a frame whose payload is in v from the given offset on. A long one stays there while HasBody.
func (l *Link) Add(f *wire.Frame, v *buffer.Vector, from int) {
	if l.HasRoom() && f.HeaderBound()+f.Size <= len(Room{}) && !l.Ended && v.Device == nil {
		room := l.Room()
		n := len(l.encode(room[:0], f))
		if v.CopyOut(room[n:n+f.Size], from); !l.Commit(n + f.Size) {
			l.EndRecord()
		}
		return
	}
	l.Signal(f)
	if l.body, l.at, l.end = v, from, from+f.Size; f.Size <= CopyLimit {
		l.CopyBody()
	}
}

// Lend lets the connection keep the payload that Add has left in place, and reports whether it will.
// The frame's end then has to be passed to Reclaim before the payload changes or is let go of.
func (l *Link) Lend() bool {
	l.lends = l.borrower != nil && l.body.Device == nil && l.end-l.at >= minLoan
	return l.lends
}

// Reclaim ends the loans up to a place in the stream.
func (l *Link) Reclaim(end uint64) { l.borrower.Reclaim(int(l.Written - min(end, l.Written))) }

// CopyBody lets go of the payload that Add was given. It reports false if too much is left of it.
func (l *Link) CopyBody() bool {
	if l.end-l.at > wire.MaxPayload {
		return false // only C's frames are this long
	}
	for l.at < l.end {
		room := l.nextOfBody(l.end - l.at)
		l.body.CopyOut(room, l.at)
		l.tookOfBody(len(room))
	}
	l.endBody()
	return true
}

// nextOfBody returns room in the batch for some of the next n bytes of the payload.
func (l *Link) nextOfBody(n int) []byte {
	room := l.reserve(1, n)
	return room[:min(len(room), n)]
}

// tookOfBody follows the copy of n bytes to that.
func (l *Link) tookOfBody(n int) {
	l.batch.Commit(n)
	l.at += n
	if l.Fault = cmp.Or(l.Fault, l.body.Err()); l.Fault != nil {
		l.stopBuilding() // what has been copied is not the payload
	}
}

func (l *Link) endBody() {
	if l.body, l.at, l.end, l.lends = nil, 0, 0, false; l.behind.Len() > 0 {
		l.append(l.behind.Bytes())
		l.behind.Reset()
	}
}

// Flush makes one write. If that is short, the link is blocked. More says that another is likely to follow at once.
func (l *Link) Flush(more bool) {
	if l.Corked = false; l.Fault != nil {
		return
	}
	inHost := l.body != nil && l.body.Device == nil
	scattered := inHost && !l.body.IsContiguous()
	if inHost && l.gatherer != nil && (!scattered || l.body.MeanPiece() >= minPiece) {
		l.wrote(l.gatherer.Gather(l.batch.Bytes(), l.body, l.at, l.end, more))
		l.Corked = more && !l.Blocked // or else the peer's acknowledgements send the end
		return
	} else if scattered {
		l.gather()
	}
	l.commit()
	head, body := l.batch.Bytes(), []byte(nil)
	if l.body != nil {
		if body = l.body.Span(l.at, l.end); scattered && len(body) <= CopyLimit && len(body) < l.end-l.at {
			body = nil // it joins the next write
		}
		if l.Fault = l.body.Err(); l.Fault != nil {
			return
		}
	}
	var n int
	if l.lends && len(body) > 0 {
		n = l.borrower.Lend(head, body)
	} else {
		n = l.Conn.Write(head, body)
	}
	l.wrote(n, n < len(head)+len(body))
}

// Push is for a link that is corked, when no write has followed after all.
func (l *Link) Push() {
	l.Corked = false
	l.gatherer.Push()
}

// wrote accounts for a write of the batch and then of the payload.
func (l *Link) wrote(n int, short bool) {
	fromBatch := min(n, l.batch.Len())
	l.Written, l.Blocked, l.committed = l.Written+uint64(n), short, 0
	l.batch.Discard(fromBatch)
	if l.at += n - fromBatch; l.body != nil && l.at == l.end {
		l.endBody()
	}
}

// gather moves short pieces of the payload to the batch, so that they share a write.
func (l *Link) gather() {
	if l.batched() >= batchLimit {
		return
	}
	end := min(l.end, l.at+batchLimit)
	if l.Traits.Costly {
		end = min(l.end, l.at+costlyGather)
	}
	for filled := true; filled && l.at < end; {
		room := l.nextOfBody(end - l.at)
		n := l.body.CopyShort(room, l.at, CopyLimit)
		l.tookOfBody(n)
		filled = n == len(room)
	}
	if l.at == l.end {
		l.endBody()
	}
}

// HangUp is for a link that has written its Bye.
func (l *Link) HangUp() {
	if l.libfabric != nil {
		l.libfabric.socket.CloseWrite()
	}
}

// Discard ends the link, and drops what it has yet to write.
func (l *Link) Discard() {
	l.stopBuilding()
	l.batch.Reset()
	l.behind.Reset()
	l.endBody()
	l.Ended, l.peer = true, nil
}
