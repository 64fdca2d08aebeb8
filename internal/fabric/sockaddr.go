package fabric

import (
	"encoding/binary"
	"net/netip"
)

// Linux's socket addresses, which Weft uses on every system so that the bytes
// mean the same everywhere. Family and scope id are in host order.
const (
	linuxAFInet     = 2
	linuxAFInet6    = 10
	sockaddrInSize  = 16 // family, port, address, 8 zeros
	sockaddrIn6Size = 28 // family, port, flow label, address, scope id
)

// Sockaddr returns ap as Linux's sockaddr_in or sockaddr_in6. Scope stands for its zone.
func Sockaddr(ap netip.AddrPort, scope uint32) (b []byte) {
	if ap.Addr().Is4() {
		b = make([]byte, sockaddrInSize)
		binary.NativeEndian.PutUint16(b, linuxAFInet)
		copy(b[4:], ap.Addr().AsSlice())
	} else {
		b = make([]byte, sockaddrIn6Size)
		binary.NativeEndian.PutUint16(b, linuxAFInet6)
		copy(b[8:], ap.Addr().AsSlice())
		binary.NativeEndian.PutUint32(b[24:], scope)
	}
	binary.BigEndian.PutUint16(b[2:], ap.Port())
	return b
}

// ParseSockaddr reads what [Sockaddr] returns, and ignores padding after it. It reports false for anything else.
func ParseSockaddr(b []byte) (ap netip.AddrPort, scope uint32, ok bool) {
	var ip netip.Addr
	switch {
	case len(b) >= sockaddrInSize && binary.NativeEndian.Uint16(b) == linuxAFInet:
		ip = netip.AddrFrom4([4]byte(b[4:]))
	case len(b) >= sockaddrIn6Size && binary.NativeEndian.Uint16(b) == linuxAFInet6:
		ip, scope = netip.AddrFrom16([16]byte(b[8:])), binary.NativeEndian.Uint32(b[24:])
	default:
		return netip.AddrPort{}, 0, false
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(b[2:])), scope, true
}
