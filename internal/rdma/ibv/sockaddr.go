//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/netif"
)

func sockaddr(addr netip.AddrPort) (*cSockaddr, error) {
	sa, err := netif.Sockaddr(addr)
	c := new(cSockaddr)
	binary.BigEndian.PutUint16(c.port[:], addr.Port())
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		c.family, c.ip4 = unix.AF_INET, sa.Addr
	case *unix.SockaddrInet6:
		c.family, c.ip6, c.zone = unix.AF_INET6, sa.Addr, sa.ZoneId
	}
	return c, err
}

func (c *cSockaddr) addrPort() netip.AddrPort {
	port := int(binary.BigEndian.Uint16(c.port[:]))
	switch c.family {
	case unix.AF_INET:
		return netif.AddrPort(&unix.SockaddrInet4{Addr: c.ip4, Port: port})
	case unix.AF_INET6:
		return netif.AddrPort(&unix.SockaddrInet6{Addr: c.ip6, Port: port, ZoneId: c.zone})
	}
	return netip.AddrPort{}
}
