package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
	"github.com/weft-fabric/weft/xdp"
)

const lowPortVar, highPortVar = "FI_TCP_PORT_LOW_RANGE", "FI_TCP_PORT_HIGH_RANGE"

// An invitation tells how to reach a listener.
type invitation struct {
	command string    // what follows "weft"
	info    weft.Info // of its endpoint
	ports   []string  // that are known by now
	udp     bool      // the last of those, and any more, are UDP ports
	control bool      // the first is a TCP port all the same
	picks   bool      // it will listen on more, which the library picks
}

// String is to be printed at once, for whoever waits for its first line.
func (v invitation) String() string {
	src, _ := v.info.Src.AddrPort()
	remote, where := v.info.Caps&weft.CapRemoteComm != 0 && !src.Addr().IsLoopback(), "this host"
	if remote {
		where = "the other host"
	}
	text := fmt.Sprintf("Listening. On %s, run: weft %s\n", where, v.command)
	if setting(control.KeyVar) != "" {
		text += "  It needs the same key, in the file that " + control.KeyVar + " names.\n"
	}
	if remote && v.ports != nil {
		text += "  In a firewall, let in " + v.firewall() + ".\n"
	}
	return text
}

func (v invitation) firewall() string {
	protocol, then := "TCP", " and"
	if v.udp && v.control {
		then = " and, for UDP,"
	} else if v.udp {
		protocol = "UDP"
	}
	text := fmt.Sprint(protocol, " port ", v.ports[0])
	for _, port := range v.ports[1:] {
		text += fmt.Sprint(then, " port ", port)
	}
	switch low, high := setting(lowPortVar), setting(highPortVar); {
	case !v.picks:
		return text
	case low == "" && high == "":
		return text + then + " any that the system picks; " + lowPortVar + " and " + highPortVar + " confine those"
	default:
		return text + then + " ports " + cmp.Or(low, "1024") + " to " + cmp.Or(high, "65535")
	}
}

// setting returns the value of one of the library's environment variables.
func setting(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// bypassed returns the interfaces on which a provider bypasses the kernel at present.
func bypassed(provider string) []xdp.Interface {
	if provider != "xdp" {
		return nil
	}
	return xdp.Interfaces()
}

func describeBypass(interfaces []xdp.Interface) (text string) {
	for _, i := range interfaces {
		text += "  xdp on " + i.String() + "\n"
	}
	return text
}
