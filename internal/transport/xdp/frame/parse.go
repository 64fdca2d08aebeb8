package frame

import "net/netip"

// A Datagram is a parsed frame. Parsing into one that has the same sender checks less.
type Datagram struct {
	From, To         netip.AddrPort
	Headers, Payload []byte // parts of the frame
}

// Parse reports whether b is a whole UDP datagram, without IP options, that the kernel would take too.
// If offloaded, its sender may have left the checksum to a card that it never passed, as on a veth pair.
func (d *Datagram) Parse(b []byte, offloaded bool) bool {
	if len(b) < Ethernet+IPv4+UDP {
		return false
	}
	kind, ip := be.Uint16(b[12:]), b[Ethernet:]
	if kind == TypeVLAN {
		kind, ip = be.Uint16(ip[2:]), ip[Tag:]
	}
	var from, to netip.Addr
	var addrs, udp []byte
	switch {
	case kind == TypeIPv4 && ip[0] == 0x45:
		length := int(be.Uint16(ip[2:]))
		if length < IPv4 || length > len(ip) || be.Uint16(ip[6:])&0x3fff != 0 || ip[9] != ProtocolUDP || fold(add(0, ip[:IPv4])) != 0xffff {
			return false
		}
		addrs, udp = ip[12:IPv4], ip[IPv4:length]
		from, to = netip.AddrFrom4([4]byte(addrs)), netip.AddrFrom4([4]byte(addrs[4:]))
	case kind == TypeIPv6 && ip[0]>>4 == 6:
		length := IPv6 + int(be.Uint16(ip[4:]))
		if length > len(ip) || ip[6] != ProtocolUDP {
			return false
		}
		addrs, udp = ip[8:IPv6], ip[IPv6:length]
		from, to = netip.AddrFrom16([16]byte(addrs)), netip.AddrFrom16([16]byte(addrs[16:]))
	default:
		return false
	}
	if len(udp) < UDP || from != d.From.Addr() && !isSender(from) {
		return false
	}
	length := int(be.Uint16(udp[4:]))
	if length < UDP || length > len(udp) {
		return false
	}
	switch sum, start := le.Uint16(udp[6:]), pseudo(addrs, length); {
	case sum == 0:
		if from.Is6() {
			return false
		}
	case offloaded && sum == fold(start):
	case fold(add(start, udp[:length])) != 0xffff:
		return false
	}
	d.Headers = b[:cap(b)-cap(udp)+UDP]
	d.From, d.To, d.Payload = netip.AddrPortFrom(from, be.Uint16(udp)), netip.AddrPortFrom(to, be.Uint16(udp[2:])), udp[UDP:length:length]
	return true
}

// isSender reports whether another host can have ip. A forged loopback address would pass for this host's.
func isSender(ip netip.Addr) bool {
	return !ip.Is4In6() && (ip.IsGlobalUnicast() || ip.IsLinkLocalUnicast())
}
