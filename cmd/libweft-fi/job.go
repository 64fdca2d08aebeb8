//go:build libfabric

package main

// #cgo LDFLAGS: -ldl
// #include "provider.h"
import "C"

import (
	"net/netip"
	"slices"

	"github.com/weft-fabric/weft"
)

var launcherVariables = []string{"PMI_FD", "PMI_PORT", "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"}

// wantsTickets reports whether discovery is to offer RDM endpoints in a ticketed format.
// That is for the ranks of a job, which leave their addresses to Weft and pass them on unread.
func wantsTickets(c *C.struct_fi_info, hints *weft.Info) bool {
	switch {
	case isTicketed(c):
		return true
	case hints.AddrFormat != 0 || hints.Src != (weft.Address{}) || hints.Dest != (weft.Address{}):
		return false
	case bool(C.weft_has_mpi()):
		return true
	}
	// An MPI that is linked statically shows no symbols. A launcher alone says too little:
	// srun may set its variables for any program.
	return hints.Caps&(weft.CapTagged|weft.CapRMA) != 0 && slices.ContainsFunc(launcherVariables, func(variable string) bool {
		value, _ := getenv(variable)
		return value != ""
	})
}

// preferLaunchHost puts first the offers at the IP address by which mpiexec knows this host.
// MPICH looks for those itself, but only among socket addresses.
func preferLaunchHost(infos []weft.Info) {
	value, _ := getenv("PMI_HOSTNAME")
	host, err := netip.ParseAddr(value)
	if err != nil {
		return
	}
	distance := func(info weft.Info) int {
		if at, _ := info.Src.AddrPort(); at.Addr().WithZone("") == host {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(infos, func(a, b weft.Info) int { return distance(a) - distance(b) })
}

// An admission is whom an endpoint lets in, and how its name says so.
type admission struct {
	ticketed bool        // its format
	ticket   weft.Ticket // zero if it is open
}

// admissionOf closes an RDM endpoint whose name can carry a ticket, unless the program has chosen its port.
func admissionOf(c *C.struct_fi_info, info *weft.Info) admission {
	a := admission{ticketed: isTicketed(c) && info.Endpoint.Type == weft.RDM}
	if a.ticketed && isUndecided(info.Src) {
		a.ticket = weft.NewTicket()
	}
	return a
}

// admitted is for the log. A key may keep out more.
func (a admission) admitted() string {
	if a.ticket == (weft.Ticket{}) {
		return "anyone"
	}
	return "job"
}
