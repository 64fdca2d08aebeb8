package suite

import (
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/auto"
	"github.com/weft-fabric/weft/internal/transport/shm"
	"github.com/weft-fabric/weft/internal/transport/tcp"
	"github.com/weft-fabric/weft/internal/transport/udp"
)

// A fabric is a provider, at a local address that leaves the port or name open.
type fabric struct {
	name, address string
	path          string           // what carries its traffic within one host
	bare          transport.Opener // its connections with no engine, for a peer that breaks the rules
	eager         int              // messages up to this long need not wait for a receive
	socket        string           // the network on which package net can call its listener, if any
	ip, ipv6      bool             // its addresses are IP addresses and ports
	tls           bool             // it heeds Config.TLS
	oneSocket     bool             // an RDM endpoint's connections have no sockets of their own
	scratch       int              // bytes that it may hold for a process's batches, whatever the traffic
	repeats       bool             // once connected it is another fabric again, so heavy tests take a sample
	long          bool             // with -short it has only the tests of its own provider
}

// A line here puts a provider through the whole suite.
var fabrics = []fabric{
	{name: "tcp", address: "tcp://127.0.0.1:0", path: "tcp", bare: tcp.Open, eager: 256 << 10, socket: "tcp", ip: true, tls: true},
	{name: "tcp6", address: "tcp://[::1]:0", path: "tcp", bare: tcp.Open, eager: 256 << 10, socket: "tcp", ip: true, tls: true, ipv6: true, repeats: true, long: true},
	{name: "shm", address: "shm://", path: "shm", bare: shm.Opener(), eager: 256 << 10, socket: "unixpacket"},
	{name: "udp", address: "udp://127.0.0.1:0", path: "udp", bare: udp.Open, eager: 256 << 10, ip: true, tls: true, oneSocket: true, scratch: 2 << 20},
	{name: "auto", address: "auto://127.0.0.1:0", path: nearestPath(), bare: auto.Open, eager: 256 << 10, socket: "tcp", ip: true, tls: true, repeats: true, long: true},
}

// needsReceipts reports whether only the peer's endpoint can tell that a message would outlive its
// sender. On TCP only Linux's kernel is asked, and that is the system with shared memory.
func (f fabric) needsReceipts() bool {
	return f.path == "udp" || f.path == "ofi" || f.path == "tcp" && nearestPath() != "shm"
}

// nearestPath returns the best path that this system has within one host.
func nearestPath() string {
	if slices.Contains(weft.Providers(), "shm") {
		return "shm"
	}
	return "tcp"
}

// commonFabrics returns those for a test that is about no provider in particular.
func commonFabrics() []fabric {
	return slices.DeleteFunc(slices.Clone(fabrics), func(f fabric) bool { return f.long && testing.Short() })
}

// eachFabric runs test on each of commonFabrics that this system has.
func eachFabric(t *testing.T, test func(*testing.T, fabric)) {
	t.Helper()
	for _, f := range commonFabrics() {
		f.run(t, test)
	}
}

// present reports whether f takes part. Through package net, udp learns of a refusal
// or a death only by the timeout, so there it is left to weft check.
func (f fabric) present(t *testing.T) bool {
	return slices.Contains(weft.Providers(), parse(t, f.address).Provider()) && (!f.oneSocket || nearestPath() == "shm")
}

// run runs test on f, if this system has its provider.
func (f fabric) run(t *testing.T, test func(*testing.T, fabric)) {
	t.Helper()
	if f.present(t) {
		t.Run(f.name, func(t *testing.T) {
			testenv.Need(t, !f.ipv6 || hasIPv6(), "needs IPv6 on loopback")
			test(t, f)
		})
	}
}

var hasIPv6 = sync.OnceValue(func() bool {
	l, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback})
	return err == nil && l.Close() == nil
})
