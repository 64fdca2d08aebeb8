//go:build !portable

package udp

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/netif"
)

// zones converts socket addresses without allocating. It remembers the interfaces
// of link-local ones.
type zones map[uint32]string

// add gives ip the zone of an interface, if it needs one.
func (z *zones) add(ip netip.Addr, index uint32) netip.Addr {
	if !ip.Is6() || !ip.IsLinkLocalUnicast() {
		return ip
	}
	name, ok := (*z)[index]
	if !ok {
		name = z.learn(index)
	}
	return ip.WithZone(name)
}

func (z *zones) learn(index uint32) string {
	if *z == nil {
		*z = zones{}
	}
	(*z)[index] = netif.Zone(index)
	return (*z)[index]
}

func (z *zones) index(zone string) uint32 {
	if zone == "" {
		return 0
	}
	for index, name := range *z {
		if name == zone {
			return index
		}
	}
	index, _ := netif.ScopeID(zone)
	z.learn(index)
	return index
}

func (z *zones) parse(b []byte) netip.AddrPort {
	port := binary.BigEndian.Uint16(b[2:])
	if binary.NativeEndian.Uint16(b) == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(b[4:])), port)
	}
	return netip.AddrPortFrom(z.add(netip.AddrFrom16([16]byte(b[8:])).Unmap(), binary.NativeEndian.Uint32(b[24:])), port)
}

// put writes addr for a socket of either family, and returns its length.
func (z *zones) put(b []byte, addr netip.AddrPort, ipv4 bool) int {
	clear(b[:unix.SizeofSockaddrInet6])
	binary.BigEndian.PutUint16(b[2:], addr.Port())
	if ip := addr.Addr(); ipv4 && ip.Is4() {
		binary.NativeEndian.PutUint16(b, unix.AF_INET)
		*(*[4]byte)(b[4:]) = ip.As4()
		return unix.SizeofSockaddrInet4
	}
	binary.NativeEndian.PutUint16(b, unix.AF_INET6)
	*(*[16]byte)(b[8:]) = addr.Addr().As16()
	binary.NativeEndian.PutUint32(b[24:], z.index(addr.Addr().Zone()))
	return unix.SizeofSockaddrInet6
}
