package suite

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestConnectionIsKeptIfAFirewallBlocksCallsToItsCaller(t *testing.T) {
	const limit, port = 2, 7000
	faultEachNetwork(t, func(t *testing.T, k kind) {
		// The short timeout is for dials, which the firewall leaves unanswered.
		h := newHub(t, k, func() setup { return setup{config: weft.Config{MaxPeers: limit, PeerTimeout: faultTimeout}} })
		calls := fmt.Sprintf("tcp dport %d-%d tcp flags & (syn | ack) == syn", port, port+limit-1)
		if k.path == "udp" {
			calls = fmt.Sprintf("udp dport %d-%d @th,64,8 %#x", port, port+limit-1, wire.PacketCall)
		}
		faultFilter(t, "filter", "input", calls+" drop")
		for i := range limit {
			h.add(parse(t, k.at(t, "127.0.0.1", port+i).address), weft.Address{})
		}
		kept := h.fill(limit, h.hearFrom)
		h.wantNoRoom(h.addPlain(), kept)
		h.wantInTouch(kept)
	}, weft.RDM)
}
