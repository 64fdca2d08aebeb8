//go:build !portable

package tcp

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/transport/inet"
)

// socket opens a socket for the family of ip. Accepted sockets inherit its options.
func socket(ip netip.Addr) (int, error) {
	family := unix.AF_INET6
	if ip.Is4() {
		family = unix.AF_INET
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, os.NewSyscallError("socket", err)
	}
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	if ip.Is6() {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	return fd, nil
}

// name notes the ends of c. Within a host nothing can be congested, and an
// algorithm that paces, such as BBR, costs a fifth of the speed.
func (c *conn) name(remote netip.AddrPort) {
	local := inet.LocalAddr(c.watch.FD)
	c.local, c.remote = local.String(), remote.String()
	if c.loopback = remote.Addr().IsLoopback() || remote.Addr() == local.Addr(); c.loopback {
		_ = unix.SetsockoptString(c.watch.FD, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	}
}
