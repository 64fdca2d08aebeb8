package netif

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"net/netip"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// systemAddrs asks netlink. Package net tells neither an interface's kind nor
// an address's state, and /sys may show another network namespace.
func systemAddrs() ([]Addr, error) {
	links, err := runningLinks()
	if err != nil {
		return nil, err
	}
	msgs, err := dump(unix.RTM_GETADDR, unix.RTM_NEWADDR, unix.SizeofIfAddrmsg)
	if err != nil {
		return nil, err
	}
	var addrs []Addr
	for _, m := range msgs {
		bits, flags, index := int(m[1]), m[2], binary.NativeEndian.Uint32(m[4:]) // struct ifaddrmsg
		attrs := m[unix.SizeofIfAddrmsg:]
		raw := attribute(attrs, unix.IFA_LOCAL) // where present, IFA_ADDRESS may be the far end
		if raw == nil {
			raw = attribute(attrs, unix.IFA_ADDRESS)
		}
		ip, isIP := netip.AddrFromSlice(raw)
		link, running := links[index]
		// An address cannot be bound until duplicate detection has passed it.
		if isIP && running && flags&(unix.IFA_F_TENTATIVE|unix.IFA_F_DADFAILED) == 0 {
			addrs = append(addrs, link.on(ip, bits))
		}
	}
	return addrs, nil
}

// runningLinks returns, by index, an Addr with no address for each interface
// that is up and has a carrier.
func runningLinks() (map[uint32]Addr, error) {
	msgs, err := dump(unix.RTM_GETLINK, unix.RTM_NEWLINK, unix.SizeofIfInfomsg)
	if err != nil {
		return nil, err
	}
	const running = unix.IFF_UP | unix.IFF_LOWER_UP
	gateway := defaultRouteInterface()
	links := make(map[uint32]Addr)
	for _, m := range msgs {
		index, flags := binary.NativeEndian.Uint32(m[4:]), binary.NativeEndian.Uint32(m[8:]) // struct ifinfomsg
		if flags&running != running {
			continue
		}
		attrs := m[unix.SizeofIfInfomsg:]
		name := cString(attribute(attrs, unix.IFLA_IFNAME))
		driver := cString(attribute(attribute(attrs, unix.IFLA_LINKINFO), unix.IFLA_INFO_KIND))
		var mtu [4]byte
		copy(mtu[:], attribute(attrs, unix.IFLA_MTU))
		links[index] = Addr{Interface: name, MTU: int(binary.NativeEndian.Uint32(mtu[:])), index: int(index), kind: kindOf(flags, driver), defaultRoute: name == gateway}
	}
	return links, nil
}

func kindOf(flags uint32, driver string) kind {
	if flags&unix.IFF_LOOPBACK != 0 {
		return loopback
	}
	switch driver {
	case "", "bond", "team", "vlan", "ipoib": // hardware, or a thin layer on it
		return physical
	case "bridge", "openvswitch":
		return bridge
	}
	return virtual
}

// dump returns the bodies of the replies to a netlink request for a table.
func dump(request int, reply uint16, headerSize int) ([][]byte, error) {
	raw, err := syscall.NetlinkRIB(request, unix.AF_UNSPEC)
	if err != nil {
		return nil, os.NewSyscallError("netlink", err)
	}
	msgs, err := syscall.ParseNetlinkMessage(raw)
	if err != nil {
		return nil, os.NewSyscallError("netlink", err)
	}
	var bodies [][]byte
	for _, m := range msgs {
		if m.Header.Type == reply && len(m.Data) >= headerSize {
			bodies = append(bodies, m.Data)
		}
	}
	return bodies, nil
}

// attribute returns the value of the first netlink attribute of a type, or nil.
func attribute(attrs []byte, typ uint16) []byte {
	for len(attrs) >= unix.SizeofRtAttr {
		size := int(binary.NativeEndian.Uint16(attrs))
		if size < unix.SizeofRtAttr || size > len(attrs) {
			break
		}
		if binary.NativeEndian.Uint16(attrs[2:])&^unix.NLA_F_NESTED == typ {
			return attrs[unix.SizeofRtAttr:size]
		}
		padded := (size + unix.RTA_ALIGNTO - 1) &^ (unix.RTA_ALIGNTO - 1)
		attrs = attrs[min(padded, len(attrs)):]
	}
	return nil
}

func cString(b []byte) string { return string(bytes.TrimRight(b, "\x00")) }

// defaultRouteInterface returns the interface of the best IPv4 default route,
// or "". The kernel lists routes by destination and then by metric, so a large
// table need not be read.
func defaultRouteInterface() string {
	f, err := os.Open("/proc/self/net/route")
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	const iface, destination, mask, zero = 0, 1, 7, "00000000"
	lines := bufio.NewScanner(f)
	lines.Scan() // the heading
	for lines.Scan() {
		columns := strings.Fields(lines.Text())
		if len(columns) <= mask || columns[destination] != zero {
			break
		}
		if columns[mask] == zero {
			return columns[iface]
		}
	}
	return ""
}
