package netconn

import (
	"net"
	"strings"

	"github.com/weft-fabric/weft"
)

type addr struct{ provider, text string }

func (a addr) Network() string { return a.provider }
func (a addr) String() string  { return a.text }

// fullAddr returns a in the form that [Dial] takes.
func fullAddr(a weft.Address) net.Addr { return addr{a.Provider(), a.String()} }

// endAddr returns a as the end of a connection. Servers expect to split that into
// host and port, so an IP address goes without its scheme.
func endAddr(a weft.Address) net.Addr {
	if ip, ok := a.AddrPort(); ok {
		return addr{a.Provider(), ip.String()}
	}
	return fullAddr(a)
}

// listenAddr returns a as a listener's. It goes without its scheme where [Dial] does not need that.
func listenAddr(a weft.Address) net.Addr {
	if p := a.Provider(); p == "auto" || p == "tcp" {
		return addr{p, strings.TrimPrefix(a.String(), p+"://")}
	}
	return fullAddr(a)
}
