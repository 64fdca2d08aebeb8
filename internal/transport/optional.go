package transport

import (
	"time"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/transport/ring"
)

// A Socket is a Conn whose peer may be C libfabric. Its framing has no credit,
// heartbeat or farewell, so the engine falls back on the kernel's.
type Socket interface {
	Conn

	// Pause stops or resumes reading. Closed is not reported meanwhile.
	Pause(paused bool)

	// CloseWrite ends the outgoing stream.
	CloseWrite()

	// Answering reports false if the connection has broken, or if the peer's
	// kernel has left ours unanswered for about the timeout.
	Answering(timeout time.Duration) bool
}

// A Gatherer is a Conn that takes many pieces in one system call, where they lie.
type Gatherer interface {
	Conn
	// Gather is Write for a body in host memory, between two offsets. It may take only the
	// first pieces of that, and so reports whether the count is short. With more, the last bytes may
	// wait for the next write to fill their packet, or for Push.
	Gather(head []byte, body *buffer.Vector, from, to int, more bool) (n int, short bool)
	Push()
}

// A Builder is a Conn that sends from memory of its own, and lets its user build the next bytes
// there instead of having Write copy them.
type Builder interface {
	Conn
	// Reserve returns room for at least n bytes, or nil. That is the user's until Commit or
	// Close, even if the connection fails, and Write is not called meanwhile.
	Reserve(n int) []byte
	// Commit takes the first n bytes of that, as Write would. They may wait for the next Write, which may be empty.
	Commit(n int)
}

// A Pacer is a Conn that reads less often, and more at a time, if it knows that much is to come.
type Pacer interface {
	Conn
	// Expect says at the start of a payload that at least so many bytes will follow it.
	Expect(behind int)
}

// A Drainer is a Conn that itself keeps what Write has taken until the peer has it.
type Drainer interface {
	Conn

	// Drain is Close that calls done, like a handler, once the peer has all of that
	// or is not going to get it. Close can still cut it short. If nothing is left
	// to get there, it reports false and does nothing.
	Drain(done func(error)) bool
}

// A Borrower is a Drainer that need not make a copy for that.
type Borrower interface {
	Conn
	// Lend is Write that may go on reading body until Reclaim, even after Close.
	Lend(head, body []byte) int
	// Reclaim ends the loans of all but the last n bytes that have been taken. It copies what it still needs.
	Reclaim(n int)
}

// A Keeper is a Volatile connection that knows when its bytes would outlive this process.
type Keeper interface {
	Conn
	// AtRisk returns at least how many of the last bytes that Write has taken would not,
	// and whether the handler is going to be told Writable when they are fewer.
	AtRisk() (n int, tells bool)
}

// A Sealer is a Conn that makes packets of its own, which it must encrypt itself if
// nobody is to forge them.
type Sealer interface {
	Conn

	// Seal encrypts from here on, with keys drawn from a secret that both ends have.
	// The listener's end calls it first, after its last Write in the clear, and the
	// dialer's once it has received all of that.
	Seal(secret []byte)
}

// A Doubter is a Handler that can find out whether its peer is still there.
type Doubter interface {
	Handler
	// Doubt says that the peer has gone, if something that anyone could forge is true.
	Doubt()
}

// A Counting connection has Counts to add to, which are its listener's until it is told.
type Counting interface {
	Conn
	CountIn(*Counts)
}

// A Ringed connection lets its user stand in for Write, by building a record in its ring.
type Ringed interface {
	Conn

	// Ring returns the same writer every time. It is of use once bytes have arrived.
	Ring() *ring.Writer
	// Advance follows each record that is not left open, in place of the ring's.
	Advance()
	// Finish is for a ring whose reader is gone. It calls the handler with what the peer has left, and then Closed.
	Finish()
}

// A Way is one that is faster than the network.
type Way uint8

// The ways, best first.
const (
	Memory Way = iota
	RDMA
	Ways // how many there are
)

// Choices say which ways a transport has.
type Choices struct {
	Host   uint16 // a hash that is the same throughout this host, or zero without Memory
	RDMA   bool
	NoRDMA string // why not, if the program has asked for it
}

// ChoicesOf returns those that an endpoint with cfg has on t.
func ChoicesOf(t Transport, cfg *Config) (c Choices) {
	if t, ok := t.(Chooser); ok {
		c = t.Choices()
	}
	if c.RDMA && cfg.Secret {
		c.RDMA, c.NoRDMA = false, "RDMA would not be encrypted"
	} else if c.RDMA && cfg.NoRDMA {
		c.RDMA, c.NoRDMA = false, "none of the rails has an RDMA device"
	}
	return c
}

// Has reports whether way is among c.
func (c Choices) Has(way Way) bool { return way == Memory && c.Host != 0 || way == RDMA && c.RDMA }

// A Chooser is a Transport with faster ways to some peers.
type Chooser interface {
	Transport
	Choices() Choices

	// Leg returns the transport whose connections have that name among their traits.
	Leg(name string) Transport

	// DialNear is Dial for what a NearListener's Near returned. Over Memory the peer
	// is told that local is this end's name.
	DialNear(way Way, name, local string, cfg *Config, h Handler) (Conn, error)
}

// A NearListener is a Listener that has further names for DialNear.
type NearListener interface {
	Listener
	// Near returns its name on a way, or nothing.
	Near(way Way) string
}
