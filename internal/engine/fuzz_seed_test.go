package engine_test

import (
	"encoding/binary"
	"slices"

	"github.com/weft-fabric/weft/internal/wire"
)

// A seed is the stream of a peer that behaves. It ends by writing lastWords to the open region.
type seed struct {
	mode          uint8
	hello, frames []byte
	successes     int // of the victim's operations, at least
}

const lastWords = "the end."

// seedsOf returns a seed for each endpoint type and each side that may dial.
func seedsOf(version, mode uint8, frames []byte, successes int) (seeds []seed) {
	for _, role := range []uint8{0, modeMSG, modeDials, modeMSG | modeDials} {
		h := &wire.Hello{Version: version, RDM: role&modeMSG == 0, Services: ^wire.Services(0), ID: 1}
		if role&modeDials != 0 {
			h.Step = wire.Accept
		}
		if card := (wire.Card{Version: wire.CardRendezvous, Port: 1, PID: 1, Nonce: uint64(version), Name: peerName}); h.RDM {
			h.Private = card.Bytes()
		}
		seeds = append(seeds, seed{mode | role, wire.AppendHello(nil, h), frames, successes})
	}
	return seeds
}

func encode(appendHeader func([]byte, *wire.Frame) []byte, frames ...wire.Frame) (b []byte) {
	for _, f := range frames {
		b = append(appendHeader(b, &f), slices.Repeat([]byte(lastWords), f.Size/8+1)[:f.Size]...)
	}
	return b
}

func accessOf(verb wire.Verb, key uint64, size int) *wire.Access {
	return &wire.Access{Verb: verb, Count: 1, Segments: [wire.MaxSegments]wire.Segment{{Key: key, Len: size}}}
}

// blocksOf returns an access to so many blocks of 8 bytes, with gaps between them.
func blocksOf(verb wire.Verb, key uint64, count int) *wire.Access {
	a := accessOf(verb, key, 16*count)
	for i := range uint64(count) {
		a.AddBlock(0, 16*i, 8)
	}
	return a
}

// idOf returns the id that a worker gives to its nth operation or message, from 0.
func idOf(n uint64) uint64 { return 1<<32 | n }

var lastFrame = wire.Frame{Kind: wire.Message, Flags: wire.Remote | wire.WantAck | wire.HasData, Size: 8, Access: accessOf(wire.Write, openKey, 8)}

func weftSeeds() []seed {
	const remote = wire.Remote | wire.WantAck
	type frame = wire.Frame
	messages := encode(wire.Append,
		frame{Kind: wire.Offer, Flags: wire.Tagged, Tag: 2, ID: 1, Size: 4, Length: 12},
		frame{Kind: wire.Data, ID: idOf(0), Size: 8},
		frame{Kind: wire.Message, Flags: wire.Tagged, Tag: 1, Size: 8},
		frame{Kind: wire.Message, Flags: wire.HasData | wire.WantAck, Size: 40},
		frame{Kind: wire.Offer, Flags: wire.Tagged | wire.Short, Tag: 3, ID: 2, Length: 100},
		frame{Kind: wire.Offer, Flags: wire.Direct, ID: 3, Length: long, Guard: 1},
		frame{Kind: wire.Abort, ID: 2},
		frame{Kind: wire.Message, Flags: wire.Tagged, Tag: 4, Size: 1},
		frame{Kind: wire.Return}, frame{Kind: wire.Ping}, lastFrame, frame{Kind: wire.Bye})
	answers := encode(wire.Append,
		frame{Kind: wire.Grant, Credit: wire.Credit{Headers: 9, Bytes: long}}, frame{Kind: wire.Recall},
		frame{Kind: wire.Done, ID: idOf(1)},
		frame{Kind: wire.Offer, Flags: wire.Answer, Tag: idOf(2), Size: 4, Length: 8},
		frame{Kind: wire.Data, ID: idOf(0), Size: 4},
		frame{Kind: wire.Refuse, ID: idOf(3), Code: 13},
		frame{Kind: wire.Message, Flags: wire.Answer, Tag: idOf(4), Size: 8},
		frame{Kind: wire.Clear, ID: idOf(5), Offset: eager, Length: long},
		frame{Kind: wire.Clear, ID: idOf(6), Offset: eager, Length: long}, lastFrame)
	accesses := encode(wire.Append,
		frame{Kind: wire.Offer, Flags: remote, ID: 1, Length: 16, Access: accessOf(wire.Write, openKey, 16)},
		frame{Kind: wire.Data, ID: idOf(0), Size: 16},
		frame{Kind: wire.Message, Flags: wire.Remote, ID: 2, Access: accessOf(wire.Read, openKey, long)},
		frame{Kind: wire.Message, Flags: wire.Remote, ID: 3, Access: accessOf(wire.Read, readOnlyKey, 64)},
		frame{Kind: wire.Message, Flags: remote, ID: 4, Size: 8, Access: accessOf(wire.Atomic, readOnlyKey, 8)},
		frame{Kind: wire.Message, Flags: wire.Remote, ID: 5, Size: 8, Access: accessOf(wire.Fetch, openKey, 8)}, lastFrame)
	return slices.Concat(seedsOf(wire.Version, modeDirect, messages, 3), seedsOf(wire.Version, 0, answers, 3), seedsOf(wire.Version, 0, accesses, 0), blockSeeds())
}

func blockSeeds() []seed {
	const remote = wire.Remote | wire.WantAck
	type frame = wire.Frame
	stray := blocksOf(wire.Read, readOnlyKey, 4)
	stray.AddBlock(0, 64, 8)
	served := encode(wire.Append,
		frame{Kind: wire.Ask, ID: openKey}, frame{Kind: wire.Ask, ID: 99},
		frame{Kind: wire.Offer, Flags: remote, ID: 1, Length: 40, Access: blocksOf(wire.Write, openKey, 5)},
		frame{Kind: wire.Data, ID: idOf(0), Size: 40},
		frame{Kind: wire.Message, Flags: remote, ID: 2, Size: 48, Access: blocksOf(wire.Write, openKey, 6)},
		frame{Kind: wire.Message, Flags: wire.Remote, ID: 3, Access: blocksOf(wire.Read, openKey, 20)},
		frame{Kind: wire.Message, Flags: remote, ID: 4, Size: 32, Access: blocksOf(wire.Write, readOnlyKey, 4)},
		frame{Kind: wire.Message, Flags: wire.Remote, ID: 5, Access: stray}, lastFrame)
	// The victim has asked for no place, so this ends its connection.
	told := encode(wire.Append, lastFrame, frame{Kind: wire.Tell, ID: openKey, Place: wire.Place{Len: long, Served: wire.Exists | 3, Direct: 3}})
	return slices.Concat(seedsOf(wire.Version, 0, served, 0), seedsOf(wire.Version, modeDirect, told, 0))
}

func libfabricSeeds() []seed {
	type frame = wire.Frame
	// Weft never sends C's rendezvous, so these are written out: see docs/wire.md.
	rendezvous := func(op byte, payload int, words ...uint64) []byte {
		header := 16 + 8*len(words)
		b := []byte{3, op, 0, 0, 1, 0, byte(header), 0}
		for _, word := range append([]uint64{uint64(header + payload)}, words...) {
			b = binary.LittleEndian.AppendUint64(b, word)
		}
		return append(b, make([]byte, payload)...)
	}
	c := wire.NewCompat(false).Append
	messages := slices.Concat(rendezvous(5, 0, 2, 12), rendezvous(7, 12), encode(c,
		frame{Kind: wire.Message, Flags: wire.Tagged, Tag: 1, Size: 8},
		frame{Kind: wire.Message, Flags: wire.HasData | wire.WantAck, Size: 40},
		frame{Kind: wire.Message, Flags: wire.Tagged, Tag: 4, Size: 70}, lastFrame))
	accesses := encode(c,
		frame{Kind: wire.Done}, frame{Kind: wire.Message, Flags: wire.Answer, Size: 8}, frame{Kind: wire.Done},
		frame{Kind: wire.Message, Flags: wire.Remote, Access: accessOf(wire.Read, openKey, long)},
		frame{Kind: wire.Message, Flags: wire.Remote, Access: accessOf(wire.Read, readOnlyKey, 64)}, lastFrame)
	return slices.Concat(seedsOf(0, 0, messages, 3), seedsOf(0, 0, accesses, 3))
}
