package netif

import (
	"fmt"
	"net"
	"strconv"
)

// ScopeID returns the interface index that an IPv6 zone stands for, or 0 for
// no zone.
func ScopeID(zone string) (uint32, error) {
	if zone == "" {
		return 0, nil
	}
	if ifi, err := net.InterfaceByName(zone); err == nil {
		return uint32(ifi.Index), nil
	}
	id, err := strconv.ParseUint(zone, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("no interface is named %q", zone)
	}
	return uint32(id), nil
}

// Zone is the inverse of [ScopeID]. It returns the index in decimal if no
// interface has it.
func Zone(id uint32) string {
	if id == 0 {
		return ""
	}
	if ifi, err := net.InterfaceByIndex(int(id)); err == nil {
		return ifi.Name
	}
	return strconv.FormatUint(uint64(id), 10)
}
