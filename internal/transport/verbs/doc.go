// Package verbs is the transport over InfiniBand, RoCE and iWARP. Names are "host:port", in
// rdma_cm's own spaces of ports. docs/wire-verbs.md has the protocol.
//
// A connection is a byte stream on a reliable queue pair, in registered
// buffers, and also a [transport.Device]. It receives through a receive context, which is a
// completion queue and a receive queue. Connections that stay on one loop share
// receive contexts. The others have one each and take it along, since a queue pair cannot
// change its completion queue.
//
// All that a connection has on the device is in the protection domain of its realm.
//
// Completions and events only change a connection's state and mark it. Its handler
// is called later, from Poll, so that Settle can wait for the device at any time.
package verbs

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/rdma"
)

// Name is the name of this transport.
const Name = "verbs"

// A Device is one IP address of a usable device.
type Device struct {
	rdma.Info
	Interface string
	IP        netip.Addr
	MTU       int
	Datagram  int // the length of the longest one, or zero if it has none
}
