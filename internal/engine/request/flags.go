package request

import (
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/wire"
)

// Flags qualify requests and entries. The values are those of the public API.
type Flags = complete.Flags

// The flags.
const (
	Msg              Flags = 1 << 1
	RMA              Flags = 1 << 2
	Tagged           Flags = 1 << 3
	Atomic           Flags = 1 << 4
	Read             Flags = 1 << 8
	Write            Flags = 1 << 9
	Recv             Flags = 1 << 10
	Send             Flags = 1 << 11
	RemoteRead       Flags = 1 << 12
	RemoteWrite      Flags = 1 << 13
	MultiRecv        Flags = 1 << 16
	RemoteData       Flags = 1 << 17
	More             Flags = 1 << 18
	Peek             Flags = 1 << 19
	Fence            Flags = 1 << 21
	Report           Flags = 1 << 24
	Inject           Flags = 1 << 25
	InjectComplete   Flags = 1 << 26
	TransmitComplete Flags = 1 << 27
	DeliveryComplete Flags = 1 << 28
	MatchComplete    Flags = 1 << 31
	Discard          Flags = 1 << 58
	Claim            Flags = 1 << 59
	Silent           Flags = 1 << 62

	// Spare is a bit that no request may have.
	Spare Flags = 1 << 61

	// Kinds are those of messages.
	Kinds = Msg | Tagged
	// Services say what an operation asks of its target.
	Services = Kinds | RMA | Atomic | Read | Write
	// Acks ask the receiver to confirm.
	Acks = TransmitComplete | DeliveryComplete | MatchComplete
	// shapeFlags say what a request is. One with no others gets the default flags.
	shapeFlags = Kinds | RemoteData | More | Fence
	sendFlags  = shapeFlags | Report | Silent | Inject | InjectComplete | Acks
	// Specials make a receive more or less than one.
	Specials  = MultiRecv | Peek | Claim | Discard
	recvFlags = Kinds | More | Report | Silent | Specials
)

// WireFlags returns those of a message's header, but for WantAck.
func WireFlags(flags Flags) wire.Flags {
	return wire.Flags(flags&Tagged/Tagged)*wire.Tagged | wire.Flags(flags&RemoteData/RemoteData)*wire.HasData
}

// FlagsOf returns the capabilities that an initiator needs for v, which are
// also the flags of its completion.
func FlagsOf(v wire.Verb) Flags {
	return [...]Flags{wire.Write: RMA | Write, wire.Read: RMA | Read, wire.Atomic: Atomic | Write, wire.Fetch: Atomic | Read}[v]
}

// VerbOf returns Read or Write, by the flags.
func VerbOf(flags Flags) wire.Verb {
	if flags&Read != 0 {
		return wire.Read
	}
	return wire.Write
}
