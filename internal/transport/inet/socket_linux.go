package inet

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
)

// Bind binds a socket.
func Bind(fd int, addr netip.AddrPort) error {
	sa, err := Sockaddr(addr)
	if err != nil {
		return err
	}
	return os.NewSyscallError("bind", unix.Bind(fd, sa))
}

// Sockaddr returns the system's form of addr.
func Sockaddr(addr netip.AddrPort) (unix.Sockaddr, error) {
	ip, port := addr.Addr(), int(addr.Port())
	if ip.Is4() {
		return &unix.SockaddrInet4{Addr: ip.As4(), Port: port}, nil
	}
	sa := &unix.SockaddrInet6{Addr: ip.As16(), Port: port}
	if zone := ip.Zone(); zone != "" {
		if ifi, err := net.InterfaceByName(zone); err == nil {
			sa.ZoneId = uint32(ifi.Index)
		} else if index, err := strconv.ParseUint(zone, 10, 32); err == nil {
			sa.ZoneId = uint32(index)
		} else {
			return nil, errno.AddrNotAvail.With("no interface " + strconv.Quote(zone))
		}
	}
	return sa, nil
}

// AddrPort is the reverse of Sockaddr.
func AddrPort(sa unix.Sockaddr) netip.AddrPort {
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(sa.Addr), uint16(sa.Port))
	case *unix.SockaddrInet6:
		ip := netip.AddrFrom16(sa.Addr).Unmap()
		if sa.ZoneId != 0 {
			ip = ip.WithZone(strconv.Itoa(int(sa.ZoneId)))
			if ifi, err := net.InterfaceByIndex(int(sa.ZoneId)); err == nil {
				ip = ip.WithZone(ifi.Name)
			}
		}
		return netip.AddrPortFrom(ip, uint16(sa.Port))
	}
	return netip.AddrPort{}
}

// LocalAddr returns what a socket is bound to.
func LocalAddr(fd int) netip.AddrPort {
	sa, _ := unix.Getsockname(fd)
	return AddrPort(sa)
}

// Reuse sets whether a socket lets others bind its address.
func Reuse(fd int, allow bool) {
	value := 0
	if allow {
		value = 1
	}
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, value)
}

// BindAlone keeps others off the port, since two sockets that both allow reuse
// can bind the same one as long as neither listens. It allows reuse only to get
// past lingering connections: some kernels remember that for the port.
func BindAlone(fd int, addr netip.AddrPort) error {
	err := Bind(fd, addr)
	if errors.Is(err, unix.EADDRINUSE) {
		Reuse(fd, true)
		err = Bind(fd, addr)
		Reuse(fd, false)
	}
	return err
}
