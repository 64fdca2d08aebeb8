//go:build unix

package suite

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

// packetID returns the id of the connection at the end that a packet is for. The other end's differs in the lowest bit.
func packetID(packet []byte) uint64 { return binary.LittleEndian.Uint64(packet[8:16]) }

// forgeAcks acknowledges a packet to its sender, as its receiver would without encryption, and by guesses.
func forgeAcks(p passage) {
	var data wire.Packet
	if wire.ParsePacket(&data, p.packet) != nil {
		data = wire.Packet{Payload: p.packet}
	}
	end := data.Offset + uint64(len(data.Payload))
	for _, acked := range []uint64{end - min(end, 16), end} { // with and without an authentication tag
		p.back(wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketAck, ID: packetID(p.packet) ^ 1, Acked: acked, Latest: data.Number}))
	}
}

// A forgery sends packets of its own making ahead of the last of history, which holds all that have passed.
type forgery func(p passage, history []passage)

var forgeries = map[string]forgery{
	"flip": func(p passage, history []passage) {
		flip := func(bit int) {
			changed := slices.Clone(p.packet)
			changed[bit/8%len(changed)] ^= 1 << (bit % 8)
			p.onward(changed)
		}
		const header = 8 * 64 // bits, which are gone through one by one
		flip(2 * len(history) % header)
		flip((2*len(history) + 1) % header)
		flip(8*len(p.packet) - 1 - len(history)%128)
		flip(4 * len(p.packet))
	},
	"truncate": func(p passage, history []passage) {
		for _, size := range []int{len(history) % 64, len(p.packet) / 2, len(p.packet) - 1} {
			p.onward(p.packet[:min(size, len(p.packet))])
		}
	},
	"replay": func(_ passage, history []passage) {
		for _, i := range []int{len(history) % 8, len(history) / 2, len(history) - 1} { // the first are of the handshake
			passOn(history[i%len(history)])
		}
	},
	"reflect": func(p passage, _ []passage) {
		reflected := slices.Clone(p.packet)
		reflected[8] ^= 1
		p.back(reflected)
	},
	"reset": func(p passage, _ []passage) {
		p.onward(wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketReset, ID: packetID(p.packet)}))
		p.back(wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketReset, ID: packetID(p.packet) ^ 1}))
	},
	"ack": func(p passage, _ []passage) {
		forgeAcks(p)
		p.onward(wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketAck, ID: packetID(p.packet), Acked: 1 << 40}))
	},
}

func overUDP(k kind) bool { return k.path == "udp" }

func TestForgedPacketsDoNotDisturbAConnectionUnderAKeyOrTLS(t *testing.T) {
	eachCredential(t, faultKindsWith(t, overUDP), func(t *testing.T, k kind, cred credential) {
		for name, forge := range forgeries {
			t.Run(name, func(t *testing.T) {
				server := spawnGuardedEcho(t, k, cred)
				tap := newPacketRelay(t, server.addr)
				var (
					history []passage
					forging atomic.Bool
				)
				tap.meddle(func(p passage) {
					if history = append(history, p); forging.Load() {
						forge(p, history)
					}
					passOn(p)
				})
				n := faultDial(t, k, setup{config: cred.config(t)}, tap.addr)
				n.wantEcho(t, nil) // whoever is on the path can always keep a connection from being made
				forging.Store(true)
				for i := range uint64(45) {
					n.wantEcho(t, payload(i, []int{0, small, 20 << 10}[i%3]))
				}
				server.wantUnbroken(n)
			})
		}
	})
}

func TestForgedAcknowledgementDoesNotMakeAWithheldSendSucceed(t *testing.T) {
	eachCredential(t, faultKindsWith(t, overUDP), func(t *testing.T, k kind, cred credential) {
		server := spawnGuardedEcho(t, k, cred)
		tap := newPacketRelay(t, server.addr)
		n := faultDial(t, k, setup{config: cred.config(t)}, tap.addr)
		n.wantEcho(t, nil)

		const size = 300 // so that its packets stand out from acknowledgements, and it fits in a probe
		var withheld atomic.Int32
		tap.meddle(func(p passage) {
			if !p.up {
				passOn(p)
			} else if forgeAcks(p); len(p.packet) > size {
				withheld.Add(1)
			}
		})
		message := payload(1, size)
		n.send(t, weft.Op{Buf: message, Flags: weft.Tagged})
		eventually(t, "the sender has tried again despite the forgeries", func() bool {
			n.wantQuiet(t)
			return withheld.Load() >= 3
		})
		tap.meddle(passOn)
		n.succeed(t, 1)
		n.expect(t, 0, message)
		server.wantUnbroken(n)
	})
}
