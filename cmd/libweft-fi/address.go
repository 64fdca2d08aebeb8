//go:build libfabric

package main

import (
	"net"
	"strconv"
	"strings"

	"github.com/weft-fabric/weft"
)

// isUndecided reports whether addr leaves its port or name to Weft.
func isUndecided(addr weft.Address) bool {
	return addr.Name() == "" || strings.HasSuffix(addr.Name(), ":0")
}

// addressText is libfabric's way to write addr.
func addressText(addr weft.Address) string {
	ap, _ := addr.AddrPort()
	switch addr.Format() {
	case weft.FormatSockaddrIn:
		return "fi_sockaddr_in://" + ap.String()
	case weft.FormatSockaddrIn6:
		return "fi_sockaddr_in6://" + ap.String()
	}
	return addr.String()
}

// nameAddress returns the transport's address for a node and service, either of
// which may be empty. The node may be a whole address instead.
func nameAddress(transport, node, service string) (weft.Address, error) {
	if strings.Contains(node, "://") {
		return weft.ParseAddress(node)
	}
	port, err := net.LookupPort("tcp", service)
	if err != nil {
		return weft.Address{}, invalid(err.Error())
	}
	hostPort := net.JoinHostPort(strings.Trim(node, "[]"), strconv.Itoa(port))
	addr, err := weft.ParseAddress(transport + "://" + hostPort)
	if err != nil && isThisHost(hostPort) {
		// A transport that stays on this host knows it by no name.
		return weft.ParseAddress(transport + "://:" + strconv.Itoa(port))
	}
	return addr, err
}

func isThisHost(hostPort string) bool {
	addr, err := weft.ParseAddress("tcp://" + hostPort)
	if err == nil {
		_, err = weft.GetInfo(weft.Info{Src: addr})
	}
	return err == nil
}
