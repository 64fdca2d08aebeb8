// Package transport is the contract between the engine and what moves its bytes.
//
// A transport makes reliable, ordered byte streams and knows nothing of what is
// in them. One instance serves one loop. Everything is called under the lock of
// that loop's owner and must not block. Handlers are called only from
// Transport.Poll and from the loop's callbacks, and may call any method here
// except those of Transport that drive progress.
package transport

import (
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/loop"
)

// An Opener makes a transport that runs on l.
type Opener func(l *loop.Loop) Transport

// A Transport makes connections and drives them.
type Transport interface {
	// Bind reserves a name, or picks one if it is empty or incomplete.
	Bind(name string, cfg *Config) (Listener, error)

	// Dial starts a connection from the name local, which may be empty. The handler is
	// told Writable once it is made, and else Closed. Until then Write takes nothing.
	Dial(name, local string, cfg *Config, h Handler) (Conn, error)

	// Adopt takes over a connection that another instance has detached.
	// On failure it closes the connection.
	Adopt(c Conn, h Handler) error

	// Poll does a bounded amount of work and reports whether it found any. It is
	// the inner loop of a spinning caller. It polls the loop as often as it sees
	// fit, but at least once in a few thousand calls.
	Poll() bool

	// Arm promises that the loop will become ready when there is more work.
	// It reports false if there is some already.
	Arm() bool

	// Disarm says that Poll is being called again, so peers need not signal. Until
	// Arm, it is called within milliseconds of any Write.
	Disarm()

	// Close frees the transport, whose connections and listeners are closed.
	Close()
}

// Traits tell the engine how to use a connection well.
type Traits struct {
	Name  string // its transport's
	Eager int    // the longest message to send unasked
	// Unmapped takes its place, if it is greater, for a message in memory that the peer could read only by a system call.
	Unmapped int
	Chunk    int // the longest payload to put in one frame
	Batch    int // until so many bytes wait for a Write, messages of some tens of KiB join them

	// Costly means that each Write is a system call and that arrivals make the
	// loop ready whether armed or not.
	Costly bool
	// Durable means that what Write has taken stays readable after Close.
	Durable bool
	// Volatile means that what Write has taken may die with this process, unless
	// the connection is a [Keeper] and says otherwise.
	Volatile  bool
	Encrypted bool
	// Descriptor means that closing it frees one.
	Descriptor bool
	// Fabric means that it is a faster way than TCP for a [Chooser], even where it is no [Device].
	Fabric bool
	// Wary means that it would be a [Device] if its [Config] trusted the fabric.
	Wary bool
}

// Untrusted is why a device is kept from memory without [Config.Trusts].
const Untrusted = "others could reach what it exposes, which takes Config.TrustedFabric or FI_WEFT_TRUSTED_FABRIC, and no key"

// MaxEager returns the longest message that a peer may send unasked.
func (t *Traits) MaxEager() int { return max(t.Eager, t.Unmapped) }

// Config holds the settings of one endpoint.
type Config struct {
	PortLow, PortHigh uint16 // the ports to pick from, if not zero
	Interface         string // whose address a wildcard listener reports
	Dir               string // where names are kept as files, if not empty
	Users             []int  // whom shared memory admits besides our own user
	// Secret says that nothing may leave this host by a way that cannot be encrypted,
	// unless that was asked for by name.
	Secret bool
	NoRDMA bool // keeps a [Chooser] from that way
	// Tie names the interface through which alone its sockets send and receive, if it is not empty.
	Tie string
	// Starved, if not nil, is called like a handler while a listener lacks descriptors
	// for its callers. It reports whether one is about to be freed.
	Starved func() bool

	MTU    int // bounds IP packets of the transport's own making, if not zero
	Counts *Counts

	TrafficClass, ServiceLevel uint8 // of a device's packets; zero leaves each to the system

	// Shared says that the connections that a listener accepts will be adopted only by
	// its own transport, so that they can share its socket or receive queue.
	Shared bool
	XRC    bool // lets shared ones also share a queue pair per host, if the device can

	// Realm is empty for an endpoint with no guard, and otherwise equal only for endpoints
	// that admit the same peers. A [Device] keeps each realm's memory from the others.
	Realm string
	// Trusts lets a [Device] expose memory that others than the peers it is meant for could reach. It is never set with Secret.
	Trusts bool
}

// Counts are what only a transport knows of an endpoint's traffic. Nil counts nothing.
type Counts struct{ strays, resent atomic.Uint64 }

// Add counts packets that belonged to no connection, and that were sent again.
func (c *Counts) Add(strays, resent uint64) {
	if c != nil {
		c.strays.Add(strays)
		c.resent.Add(resent)
	}
}

// Load returns the two counts.
func (c *Counts) Load() (strays, resent uint64) { return c.strays.Load(), c.resent.Load() }

// A Listener holds a name.
type Listener interface {
	// Name returns what peers can dial.
	Name() string
	// Origin returns the local name for dials on behalf of this listener.
	Origin() string
	// Listen starts passing connections to accept, which returns their handler.
	Listen(accept func(Conn) Handler) error
	Close()
}

// A Conn is one stream in each direction.
type Conn interface {
	// Traits returns the same value every time.
	Traits() Traits

	// Write takes a prefix of head and then body, keeps neither, and returns its
	// length. After a short count the handler is told Writable or Closed.
	Write(head, body []byte) int

	// Names returns the names of both ends, as far as they are known.
	Names() (local, remote string)

	// Detach takes an accepted connection out of its transport. It can then be
	// adopted or closed, from any goroutine.
	Detach()

	// Close ends the connection and all calls to its handler.
	Close()
}

// A Handler receives the events of one connection.
type Handler interface {
	// Receive consumes the next bytes. They are valid during the call, even
	// after Close, and the peer may be able to change them.
	Receive(b []byte)

	// Window returns the final place of the next bytes, if it is known. The
	// transport may put them there and call Filled instead of Receive.
	Window() []byte
	Filled(n int)

	// Writable says that Write may take more.
	Writable()

	// Closed comes after the last bytes received. The error is io.EOF if the
	// peer ended the stream in good order. The handler closes the connection.
	Closed(err error)
}
