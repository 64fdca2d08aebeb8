//go:build unix

package suite

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

func faultFrames(frames ...wire.Frame) (b []byte) {
	for _, f := range frames {
		b = wire.Append(b, &f)
	}
	return b
}

// A faultGarbage is what a rogue sends once it has been offered a long message.
type faultGarbage struct {
	name  string
	bytes []byte
	want  weft.Errno // ErrConnReset if the rogue hangs up after it
}

func faultAllGarbage(offer uint64) []faultGarbage {
	const vast, never = 1 << 40, 1<<32 | 1<<20 // a length, and an id that nobody was given
	type frame = wire.Frame
	access := func(verb wire.Verb) *wire.Access {
		return &wire.Access{Verb: verb, Count: 1, Segments: [wire.MaxSegments]wire.Segment{{Len: vast}}}
	}
	return []faultGarbage{
		{"truncated header", faultFrames(frame{Kind: wire.Offer})[:20], weft.ErrConnReset},
		{"truncated payload", append(faultFrames(frame{Kind: wire.Message, Size: 100}), 1, 2, 3), weft.ErrConnReset},
		{"vast offers", bytes.Repeat(faultFrames(frame{Kind: wire.Offer, Length: vast}, frame{Kind: wire.Offer, Flags: wire.Short, Length: vast}), 8), weft.ErrConnReset},
		{"vast accesses", faultFrames(frame{Kind: wire.Message, Flags: wire.Remote, Access: access(wire.Read)}, frame{Kind: wire.Offer, Flags: wire.Remote, Length: vast, Access: access(wire.Write)}), weft.ErrConnReset},
		{"loan of nothing", faultFrames(frame{Kind: wire.Offer, Flags: wire.Tagged | wire.Direct, Tag: faultNever, Length: large, Addr: 8, Block: 1}), weft.ErrConnReset},
		{"oversized", faultFrames(frame{Kind: wire.Message, Size: 1<<31 - 1}), weft.ErrProtocol},
		{"oversized atomic", faultFrames(frame{Kind: wire.Message, Flags: wire.Remote, Size: wire.MaxPayload, Access: access(wire.Atomic)}), weft.ErrProtocol},
		{"beyond its credit", faultFrames(frame{Kind: wire.Message, Size: wire.MaxPayload}), weft.ErrProtocol},
		{"credit it never had", faultFrames(frame{Kind: wire.Return, Credit: wire.Credit{Bytes: 1 << 30}}), weft.ErrProtocol},
		{"unsolicited data", faultFrames(frame{Kind: wire.Data, ID: never, Size: 100}), weft.ErrProtocol},
		{"unsolicited done", faultFrames(frame{Kind: wire.Done, ID: never}), weft.ErrProtocol},
		{"unsolicited confirm", faultFrames(frame{Kind: wire.Confirm}), weft.ErrProtocol},
		{"answer to a send", faultFrames(frame{Kind: wire.Message, Flags: wire.Answer, Tag: offer, Size: 8}), weft.ErrProtocol},
		{"refusal of a send", faultFrames(frame{Kind: wire.Refuse, ID: offer}), weft.ErrProtocol},
		{"clear beyond the buffer", faultFrames(frame{Kind: wire.Clear, ID: offer, Offset: large - 1, Length: large + 1}), weft.ErrProtocol},
		{"random", payload(1, 4096), weft.ErrProtocol},
	}
}

func faultAllocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestFaultGarbageEndsItsConnectionAlone(t *testing.T) {
	long, room := make([]byte, large), make([]byte, large)
	faultEachKind(t, func(t *testing.T, k kind) {
		server := faultListen(t, k, faultUntimed)
		bystander := faultDial(t, k, faultUntimed, server.addr)
		served := server.accept()
		for i, garbage := range faultAllGarbage(0) {
			t.Run(garbage.name, func(t *testing.T) {
				n, r := faultMeetRogue(t, k, server)
				n.recv(t, weft.Op{Peer: n.peer, Buf: room, Tag: faultNever, Flags: weft.Tagged})
				n.send(t, weft.Op{Buf: long})
				offer := faultRead(r, wire.Parse)
				for offer.Kind != wire.Offer {
					offer = faultRead(r, wire.Parse)
				}
				before := faultAllocated()
				if r.write(faultAllGarbage(offer.ID)[i].bytes); garbage.want == weft.ErrConnReset {
					r.hangUp()
				}
				for _, done := range n.reap(t, 2) {
					wantError(t, done.Err, garbage.want)
				}
				if grown := faultAllocated() - before; grown >= wire.MaxPayload+uint64(k.scratch) {
					t.Errorf("%d bytes were allocated", grown)
				}
				r.awaitEnd()
				n.wantQuiet(t)
				flush(t, bystander, served)
			})
		}
	})
}
