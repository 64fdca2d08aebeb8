// Package rdma is the part of libibverbs and librdmacm that Weft uses, as Go
// interfaces. Package ibv implements them with those libraries, and package model
// in memory.
//
// A Library, its Devices and their PDs are safe for concurrent use. Every other object
// serves one goroutine at a time. No method waits for a peer.
package rdma

import "net/netip"

// A Library is one process's access to its devices.
type Library interface {
	// Addresses lists the IP addresses that active devices serve, best first. If
	// there is none, the error says what is missing.
	Addresses() ([]Address, error)

	NewID(Service) (ID, error)

	// LockLimit returns how many bytes the process may register.
	LockLimit() uint64
	// QueueBytes returns about how many of those its queues take at present.
	QueueBytes() uint64
}

// An Address is an IP address of a device's port.
type Address struct {
	IP        netip.Addr
	Interface string
	MTU       int
	Device    Device
}

// A Device is one adapter. Devices can be compared, and are never closed.
type Device interface {
	Info() Info
	NewPD() (PD, error)
	NewCQ(depth int) (CQ, error)

	// OpenQP returns a reference to an XRCRecv queue pair of any process in the XRC
	// domain. The queue pair lasts until its last reference is closed.
	OpenQP(number uint32) (QP, error)
}

// A PD is a protection domain. A key is good on the queues of its own, and on no other.
type PD interface {
	// Register lets the device reach b, which is not empty and which the caller
	// keeps in place. Requests name its first byte by iova, which is as far into
	// a page as its address. Data stands for a Range only if the two are the same.
	Register(b []byte, iova uint64, access Access) (MR, error)

	// RegisterDevice is Register for another device's memory, such as a GPU's. Unless dmabuf
	// is -1, that has it at an offset, and may be closed afterwards.
	RegisterDevice(at Range, iova uint64, dmabuf int, offset uint64, access Access) (MR, error)

	// NewWindow makes one that is yet to be bound.
	NewWindow() (Window, error)

	// NewSRQ makes a shared receive queue. Given a CQ, it is one for XRC, in a
	// domain that this user's processes on the host share.
	NewSRQ(depth int, xrc CQ) (SRQ, error)

	// NewQP makes a queue pair. One of type XRCRecv is in the XRC domain instead, and
	// each request to it has the protection domain of the SRQ that it names.
	NewQP(QPConfig) (QP, error)

	NewAH(Path) (AH, error)

	// Close comes after that of all that has been made from the PD.
	Close()
}

// Info describes a device.
type Info struct {
	Name     string
	PCI      string // its directory under /sys/devices, if it is on that bus
	NUMA     int    // its node, or -1
	Atomics  Atomicity
	Reads    int // how many reads and atomics a queue pair can have under way
	SRQ, XRC bool
	Windows  bool // of type 2B
	// FixedIOVA is true for a driver that takes an iova to be the address, for some requests or all.
	FixedIOVA bool
	// TellsLastReceive is false for a driver that never raises that alert.
	TellsLastReceive bool

	// IWARP has no datagrams, and queue pairs that allow reads and writes whatever is asked. The dialer
	// has to send first, and the buffer of a read needs RemoteWrite. A send or a write completes
	// when it has left, so that only a later read shows that the peer has it.
	IWARP bool
}

// A Range is addresses in registered memory.
type Range struct {
	Addr uint64
	Len  int
}

// A Window lets the peer of one queue pair read a part of an MR, from when a request has bound it.
// It is bound once, and closed before the MR and the queue pair, but not while that request may yet be carried out.
type Window interface {
	// Key returns the remote key that it has once it is bound.
	Key() uint32
	// Close returns nil once the device cannot reach the memory through it any more.
	Close() error
}

// MaxWindow is the longest that mlx5 binds.
const MaxWindow = 1 << 31

// An MR is registered memory.
type MR interface {
	Keys() (local, remote uint32)
	// Close returns nil once the device cannot reach the memory any more.
	Close() error
}

// A CQ is a completion queue with a completion channel of its own.
type CQ interface {
	// Poll fills a prefix of into, and returns its length.
	Poll(into []Completion) (int, error)

	// Notify has the next completion make FD readable, until Acknowledge.
	Notify() error
	FD() int
	Acknowledge()

	Close()
}

// A Receiver is a queue of buffers for what arrives.
type Receiver interface {
	// PostRecv returns how many it has posted, and an error unless that is all.
	PostRecv([]Recv) (int, error)
}

// An SRQ is a shared receive queue.
type SRQ interface {
	Receiver
	// Number returns how XRC senders name it.
	Number() uint32
	Close()
}

// A QPConfig describes a queue pair. One of type XRCRecv has nothing else.
type QPConfig struct {
	Type                 QPType
	CQ                   CQ
	SRQ                  SRQ // or nil
	SendDepth, RecvDepth int
	Inline               int // a wish
}

// A QP is a queue pair.
type QP interface {
	Receiver
	Number() uint32
	// Inline returns the longest data that a request can carry with the flag Inline.
	Inline() int

	// PostSend may have posted a prefix if it fails. A request keeps its place in the
	// queue until its completion, or that of a later one, has been polled.
	PostSend([]Send) error

	// Allow replaces the remote rights of a connected queue pair. A peer's read, write or
	// atomic needs its right here as well as in the MR, even if it is of no bytes.
	Allow(Access) error
	// Query returns the rights and the class in force. Some drivers grant more than was asked for.
	Query() (Access, Class, error)

	// Break fails all requests, also those to come, with the status Flushed. The completions
	// of those to come may give no notice.
	Break() error

	// Close returns once the device has let go of all requests. Completions that have
	// not been polled may vanish, and with them the buffers that they took from an SRQ.
	// So may a buffer that is being filled, unless LastReceive has been told.
	Close()
}

// An AH is an address handle, the way to a port for datagrams.
type AH interface{ Close() }

// A Recv is a request to receive.
type Recv struct {
	ID   uint64
	Data []byte
	Key  uint32
}

// A Send is a request to the send queue.
type Send struct {
	ID    uint64
	Op    Op
	Flags SendFlags
	Data  []byte
	Key   uint32
	Range Range // takes the place of Data for memory that has another iova or is another device's, and for a bind

	Window Window // which a bind puts on Range
	MR     MR     // and what has that

	RemoteKey     uint32 // or a datagram's Q_Key
	RemoteAddr    uint64
	Operand, Swap uint64 // what is added or compared with, and what is then stored

	Target uint32 // the number of a datagram's queue pair, or of an XRC request's SRQ
	AH     AH
}
