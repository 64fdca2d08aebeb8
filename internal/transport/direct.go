package transport

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/memory"
)

// A Direct connection reaches memory that its peer has exported, and the peer runs no code
// for that. Each method may decline, and the bytes then go through the stream.
type Direct interface {
	Conn

	// Export lets the peer read b, which is not empty and which the caller keeps alive.
	// If there is a pin, the export lasts until that is unpinned, and the peer must have
	// been asked to stop first. Otherwise it lasts until Revoke or Close.
	Export(b []byte) (Place, Pin, error)

	// Revoke ends all exports without a pin: no transfer that reads anything of them afterwards succeeds.
	Revoke()

	// Start begins t. Atomics take effect and end in the order started. Other transfers are in no
	// order, with each other or with the stream. One that the processor makes is done when Start returns.
	// If it declines, Local may have changed, but has nothing that was read after a Revoke.
	Start(t *Transfer) bool
}

// A Place is how the peer names exported memory.
type Place struct {
	Addr, Key uint64
	Block     uint64 // the allocation that holds it, if the peer can map that
}

// A Device is a Direct connection whose hardware also writes and updates memory. Its transfers
// may be held until the next Poll or Arm. A fault ends the connection, so the engine checks
// key, range and rights first.
type Device interface {
	Direct
	Pinner

	// Admit lets the peer reach what is pinned in this domain. Until then it can only use
	// the stream, unless the realm is empty. A failure closes the connection.
	Admit()

	// Share lets this peer alone read b, which lies in p, without pinning that again. It is an
	// export as Export's are, which may outlast p. P has MayFill. It declines by returning nil.
	Share(p Pin, b memory.Run) Pin

	// Shares reports false if Share always declines, so that nothing need be pinned for it.
	Shares() bool

	// Repin takes p from its domain and pins its memory in this one, on the same share of
	// locked memory, or declines. If it has taken p and fails, p is unpinned.
	Repin(p Pin, rights Rights) (taken bool, err error)

	// Settle returns once the device has let go of all that has been started, and
	// has done so also when Close returns. It calls no handler. If the peer's device
	// does not answer in time, it breaks the connection.
	Settle()

	// Declines reports whether Start declines all transfers, since others could reach their buffers.
	Declines() bool

	// Atomics reports whether the atomic operations of this end's device are atomic
	// also with respect to this host's processors.
	Atomics() bool
}

// A Pinner is a device's side of memory.
type Pinner interface {
	// Domain names the device and the realm, once the connection is made. A Pin is good
	// for all of this process's connections with the same domain, and for no other.
	Domain() string

	// Pin keeps b, which is not empty, where the device can reach it. Peers in this
	// domain get the given rights. The error names the limit that was met.
	Pin(b memory.Run, rights Rights) (Pin, error)

	// IsByDMABuf reports whether p, which is of a device's memory, names that by a dmabuf and not by its address.
	IsByDMABuf(p Pin) bool
}

// Devices is a Transport whose connections are Breakers, and can therefore be rails.
type Devices interface {
	Transport
	// Pinner returns that of the connections with cfg on the device that has ip. It needs none to be open.
	Pinner(ip netip.Addr, cfg *Config) (RailPinner, error)
}

// A RailPinner is the Pinner of one of several devices, which peers must all reach at one address.
type RailPinner interface {
	Domain() string
	// PinLike is Pin that takes the address of first, which has b on another device, unless that is nil.
	PinLike(first Pin, b memory.Run, rights Rights) (Pin, error)
	IsByDMABuf(p Pin) bool
	// Declines is what its connections' would report.
	Declines() bool
}

// A Breaker is a Device whose transfers can be taken over by another.
type Breaker interface {
	Device
	// Break returns once nothing that the peer's device has sent can take effect. Close follows.
	Break()
	// IsBroken reports whether the connection has failed, which its handler may not have been told yet.
	IsBroken() bool
}

// Rights are what peers may do with pinned memory.
type Rights uint8

// The rights.
const (
	MayRead Rights = 1 << iota
	MayWrite
	MayUpdate // by FetchAdd and CompareSwap
	MayFill   // is no right of peers: this end's own reads may land in it
)

// A Pin is memory that a device can reach. It may outlive its connection and
// its transport, and is then unpinned from any goroutine.
type Pin interface {
	// Place returns how the peer names the first byte.
	Place() Place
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

// LocalNeed returns what a pin must allow for a transfer's own buffer. That of a write may be read-only.
func LocalNeed(verb Verb) Rights {
	if verb == Write {
		return 0
	}
	return MayFill
}

// A Transfer is one direct access. The connection has it from Start until it
// calls Done or is closed.
type Transfer struct {
	Verb Verb
	// Local is any slice, or a device's memory that lies in Pin. Without that, a device pins
	// the slice for the duration or, if it is short, copies it.
	Local memory.Run
	Pin   Pin // nil, or one of the connection's domain that is kept until Done or Settle
	Place
	Operand, Compare uint64
	// Done is called from Start or like a handler, on success only: a later failure closes the connection.
	Done func()
}
