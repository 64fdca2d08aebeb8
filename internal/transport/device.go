package transport

// A Device is a Conn whose hardware reads and writes the peer's memory. A fault on
// the device ends the connection, so the engine checks key, range and rights first.
type Device interface {
	Conn

	// Admit lets the peer reach what is pinned in this domain. Until then it can only use
	// the stream, unless the realm is empty. A failure closes the connection.
	Admit()

	// Domain names the device and the realm, once the connection is made. A Pin is good
	// for all of this process's connections with the same domain, and for no other.
	Domain() string

	// Pin keeps b, which is not empty, where the device can reach it. Peers in this
	// domain get the given rights. The error names the limit that was met.
	Pin(b []byte, rights Rights) (Pin, error)

	// Repin takes p from its domain and pins its memory in this one, on the same share of
	// locked memory, or declines. If it has taken p and fails, p is unpinned.
	Repin(p Pin) (taken bool, err error)

	// Start begins t, or declines. Transfers take effect and end in the order started.
	// They are in no order with the stream. They may be held until the next Poll or Arm.
	Start(t *Transfer) bool

	// Settle returns once the device has let go of all that has been started, and
	// has done so also when Close returns. It calls no handler. If the peer's device
	// does not answer in time, it breaks the connection.
	Settle()

	// Atomics reports whether the atomic operations of this end's device are atomic
	// also with respect to this host's processors.
	Atomics() bool
}

// Rights are what peers may do with pinned memory.
type Rights uint8

// The rights.
const (
	MayRead Rights = 1 << iota
	MayWrite
	MayUpdate // by FetchAdd and CompareSwap
)

// A Pin is memory that a device can reach. It may outlive its connection and
// its transport, and is then unpinned from any goroutine.
type Pin interface {
	// Place returns how the peer names the first byte.
	Place() (addr uint64, key uint32)
	// Unpin returns once no device can reach the memory any more.
	Unpin()
}

// A Verb is what a transfer does.
type Verb uint8

// The verbs. The atomic ones act on 8 aligned bytes, and put the old value in Local.
const (
	Read Verb = iota
	Write
	FetchAdd    // adds Operand
	CompareSwap // stores Operand if the value is Compare
)

// A Transfer is one operation of a device. The device has it from Start until it
// calls Done or the connection is closed.
type Transfer struct {
	Verb Verb
	// Local is any slice. The device pins it for the duration or, if it is short, copies it.
	Local            []byte
	Addr             uint64
	Key              uint32
	Operand, Compare uint64
	// Done is called like a handler, on success only: a failure closes the connection.
	Done func()
}
