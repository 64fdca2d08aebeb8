package check

import (
	"net"

	"github.com/weft-fabric/weft"
)

// hostPort splits an address, and reports false if it is a bare name.
func hostPort(a weft.Address) (host, port string, ok bool) {
	name := a.Name()
	host, port, err := net.SplitHostPort(name)
	return host, port, err == nil
}

// beside returns where to open another endpoint that is as reachable as ep, and
// no more so.
func beside(ep *weft.Endpoint) (weft.Address, error) {
	info := ep.Info()
	if host, _, ok := hostPort(info.Src); ok {
		return weft.ParseAddress(info.Provider + "://" + net.JoinHostPort(host, "0"))
	}
	return weft.ParseAddress(info.Provider + "://")
}

// reach returns the way to an endpoint that the server has announced. Only its
// port counts: a server with many interfaces cannot tell which one we reach.
func reach(server, announced weft.Address) (weft.Address, error) {
	host, _, ok := hostPort(server)
	if !ok {
		return announced, nil
	}
	_, port, _ := hostPort(announced)
	return weft.ParseAddress(server.Provider() + "://" + net.JoinHostPort(host, port))
}
