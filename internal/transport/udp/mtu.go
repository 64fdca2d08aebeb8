package udp

import (
	"net/netip"

	"github.com/weft-fabric/weft/internal/netif"
)

// guessMTU is for a system that does not tell a route's. It returns that of local's
// interface up to that of Ethernet, since longer packets could be fragmented unnoticed.
func guessMTU(local netip.Addr) int {
	const ethernet = 1500
	addrs, _ := netif.List()
	if found := netif.Select(addrs, []netip.Addr{local}); len(found) > 0 {
		return min(ethernet, found[0].MTU)
	}
	return ethernet
}
