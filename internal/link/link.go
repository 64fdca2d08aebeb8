// Package link is the contract of frames that the engine is written to, on top of any
// transport's connection.
//
// A frame is built in place: in the ring of shared memory, in the memory that a connection sends
// from, or else in the batch for the next write. A long payload goes by reference. Arrivals are
// parsed where they lie, however the transport has cut them. A link to C libfabric speaks its
// protocol, and shows the engine Weft's.
//
// Everything is called under the lock of the connection's worker.
package link

import (
	"errors"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/ring"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Link carries frames over one connection. The zero value has none.
type Link struct {
	ring   *ring.Writer // of ringed
	ringed transport.Ringed
	peer   *atomic.Uint32 // what its reader says of itself, once it is open
	Traits transport.Traits
	writer
	reader

	Conn   transport.Conn
	Keeper transport.Keeper // the abilities of Conn; nil for those that it lacks
	Direct transport.Direct
	Device transport.Device
	Mapper transport.Mapper
	Pacer  transport.Pacer

	gatherer transport.Gatherer
	borrower transport.Borrower
	builder  transport.Builder // once it is open

	libfabric *libfabric // nil for a Weft peer
	lacks     Feature
}

// Attach gives l its connection.
func (l *Link) Attach(c transport.Conn) {
	inner := secure.Inner(c)
	l.Conn, l.Traits, l.Keeper, l.borrower, l.ring = c, c.Traits(), nil, nil, nil
	if _, keeps := inner.(transport.Keeper); keeps {
		l.Keeper, _ = c.(transport.Keeper)
	}
	if _, borrows := inner.(transport.Borrower); borrows {
		l.borrower, _ = c.(transport.Borrower)
	}
	if l.ringed, _ = inner.(transport.Ringed); l.ringed != nil {
		l.ring = l.ringed.Ring()
	}
	l.Pacer, _ = c.(transport.Pacer)
	l.gatherer, _ = c.(transport.Gatherer)
	l.Direct, _ = inner.(transport.Direct)
	l.Device, _ = inner.(transport.Device)
	l.Mapper, _ = inner.(transport.Mapper)
}

// Reset closes the connection of a dial, if there is one, so that another can be attached.
func (l *Link) Reset() {
	if l.Conn != nil {
		l.Close()
	}
	l.Discard()
	*l = Link{}
}

// Close discards what is yet to be written, which may lie in the connection's memory, and closes that.
func (l *Link) Close() {
	l.Discard()
	l.Conn.Close()
}

// Drain is Close. If the connection keeps written bytes itself, it reports true, and
// calls done once the peer has them or is not going to get them.
func (l *Link) Drain(done func(error)) bool {
	l.Discard()
	if d, ok := secure.Inner(l.Conn).(transport.Drainer); ok && d.Drain(done) {
		return true
	}
	l.Conn.Close()
	return false
}

// IsShared reports whether l runs over shared memory.
func (l *Link) IsShared() bool { return l.ring != nil }

// Open says that the handshake is over.
func (l *Link) Open() {
	if l.ring != nil {
		l.peer = l.ring.Asleep
	}
	if _, builds := secure.Inner(l.Conn).(transport.Builder); builds {
		l.builder, _ = l.Conn.(transport.Builder)
	}
}

// IsAbandoned reports whether the peer has closed its end of shared memory, which no poll may have shown yet.
func (l *Link) IsAbandoned() bool {
	if l.peer == nil {
		return false
	}
	return l.peer.Load() == ring.Gone
}

// Finish is for a link that is abandoned. The handler gets what the peer has left, and then its end.
func (l *Link) Finish() { l.ringed.Finish() }

// A Feature is a part of Weft's protocol that no adapter can make up for.
type Feature uint8

// The features.
const (
	// Credit slows a sender. Without it the link is paused, and the peer's accesses have no limit.
	Credit Feature = 1 << iota
	// Pings show that the peer's engine runs. Without them only its kernel answers.
	Pings
	// Receipts say how much of the stream it has read. Without them each send has to be acknowledged by itself.
	Receipts
	// Refusals fail one access. Without them the connection has to end.
	Refusals
	// Snapshots mean that a short read is served as it arrives, and not at some later time.
	Snapshots
	// Rests close an idle connection, and keep its peer.
	Rests
	// Halts have a peer send no more messages.
	Halts
	// Blocks let an access have many pieces, and let the peer be asked about its regions.
	Blocks
)

// Lacks reports whether the peer's protocol is without f.
func (l *Link) Lacks(f Feature) bool { return l.lacks&f != 0 }

// SpeakLibfabric has l use C libfabric's protocol from here on.
func (l *Link) SpeakLibfabric(bigEndian bool) error {
	socket, ok := l.Conn.(transport.Socket) // C has no TLS
	if !ok {
		return errno.Protocol.With("the peer is not Weft")
	}
	l.libfabric = &libfabric{codec: wire.NewCompat(bigEndian), socket: socket, offers: map[uint8]*offer{}}
	l.lacks = Credit | Pings | Receipts | Refusals | Snapshots | Rests | Halts | Blocks
	// C is never offered a message, and its acknowledgements leave nothing at risk.
	l.Traits.Eager, l.Traits.Volatile = math.MaxInt, false
	return nil
}

// Cause returns why the link has ended, given the transport's error.
func (l *Link) Cause(err error) error {
	if l.libfabric != nil && errors.Is(err, io.EOF) {
		return errno.Shutdown // C's Bye
	}
	return err
}

// KernelAnswers is for a link without [Pings]. It reports false if the connection has broken,
// or if the peer's kernel has left ours unanswered for about the timeout.
func (l *Link) KernelAnswers(timeout time.Duration) bool {
	return l.libfabric.socket.Answering(timeout)
}

// Pause is for a link without [Credit]. It stops reading, and keeps what had been read.
func (l *Link) Pause(rest []byte) {
	c := l.libfabric
	if c.stash.Append(rest); !l.paused {
		l.paused = true
		c.socket.Pause(true)
	}
}

// Resume hands what Pause has kept to receive, and then reads on unless that reports false.
func (l *Link) Resume(receive func([]byte) bool) {
	c := l.libfabric
	stash := c.stash
	c.stash = buffer.Queue{}
	if receive(stash.Bytes()) {
		l.paused = false
		c.socket.Pause(false)
	}
	stash.Reset()
}

// IsPaused reports whether Pause is in effect.
func (l *Link) IsPaused() bool { return l.paused }
