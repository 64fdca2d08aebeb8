package udp

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/transport/inet"
)

// A purpose decides the options of a socket.
type purpose uint8

const (
	forStreams purpose = iota
	forPort
	forGroup // it shares its port with the other members on this host
)

// bufferSize is what a socket asks for in each direction. The system may give less.
const bufferSize = 4 << 20

// reaches reports whether s can send to ip.
func (s *socket) reaches(ip netip.Addr) bool {
	own := s.addr.Addr()
	_, usable := inet.Source(netip.AddrPortFrom(own, 0), ip)
	return usable || own.IsUnspecified() && (own.Is6() || ip.Is4())
}
