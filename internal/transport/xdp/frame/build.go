// Package frame builds and parses the Ethernet frames of UDP datagrams. It does no I/O.
package frame

import "net/netip"

// The lengths of headers.
const (
	Ethernet = 14
	Tag      = 4 // of a VLAN
	IPv4     = 20
	IPv6     = 40
	UDP      = 8
)

// What headers call their contents.
const (
	TypeIPv4    = 0x0800
	TypeIPv6    = 0x86dd
	TypeVLAN    = 0x8100
	ProtocolUDP = 17
)

const (
	hopLimit     = 64
	dontFragment = 0x4000
	// minFrame is Ethernet's least, without its own checksum. Not every driver pads a frame that it has not built.
	minFrame = 60
)

// Headers are those of all datagrams between two addresses, less the ports, lengths and checksums.
type Headers struct {
	b      []byte
	ip     int // where that header starts
	isIPv4 bool

	ipSum, udpSum uint64 // of the IP header and the pseudo-header, less their lengths
}

// NewHeaders returns them for two addresses of one family. A vlan of zero is none.
func NewHeaders(fromMAC, toMAC [6]byte, vlan uint16, from, to netip.Addr) Headers {
	b := append(toMAC[:], fromMAC[:]...)
	if vlan != 0 {
		b = be.AppendUint16(be.AppendUint16(b, TypeVLAN), vlan)
	}
	ip := len(b) + 2
	if to.Is4() {
		b = append(be.AppendUint16(b, TypeIPv4), 0x45, 0, 0, 0, 0, 0, dontFragment>>8, 0, hopLimit, ProtocolUDP, 0, 0)
	} else {
		b = append(be.AppendUint16(b, TypeIPv6), 0x60, 0, 0, 0, 0, 0, ProtocolUDP, hopLimit)
	}
	addrs := append(from.AsSlice(), to.AsSlice()...)
	b = append(b, addrs...)
	return Headers{b, ip, to.Is4(), uint64(fold(add(0, b[ip:]))), uint64(fold(pseudo(addrs, 0)))}
}

// Len returns where the payload starts.
func (h *Headers) Len() int { return len(h.b) + UDP }

// Finish writes the headers before the n bytes of payload in b, and returns the length of the frame.
func (h *Headers) Finish(b []byte, fromPort, toPort uint16, n int) int {
	end := h.Len() + n
	ip, udp := b[h.ip:copy(b, h.b)], b[len(h.b):end]
	if h.isIPv4 {
		be.PutUint16(ip[2:], uint16(IPv4+len(udp)))
		le.PutUint16(ip[10:], ^fold(h.ipSum+term(IPv4+len(udp))))
	} else {
		be.PutUint16(ip[4:], uint16(len(udp)))
	}
	be.PutUint64(udp, uint64(fromPort)<<48|uint64(toPort)<<32|uint64(len(udp))<<16)
	sum := ^fold(add(h.udpSum+term(len(udp)), udp))
	if sum == 0 {
		sum = 0xffff // zero would say that there is none
	}
	if le.PutUint16(udp[6:], sum); end < minFrame {
		clear(b[end:minFrame])
		return minFrame
	}
	return end
}
