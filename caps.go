package weft

import "github.com/weft-fabric/weft/internal/names"

// Caps is a set of capabilities: what an endpoint is able to do.
//
// In hints, the zero value asks for all that a provider has except
// [CapSourceErr]. Otherwise primary capabilities are granted only if named,
// naming no modifier of one grants all its modifiers, and secondary ones may
// be granted unasked.
type Caps uint64

// The capabilities, with libfabric's values. [GetInfo] tells which are on offer.
const (
	CapMsg                Caps = 1 << 1  // primary: untagged messages
	CapRMA                Caps = 1 << 2  // primary: remote reads and writes
	CapTagged             Caps = 1 << 3  // primary: tagged messages
	CapAtomic             Caps = 1 << 4  // primary: remote atomic operations
	CapMulticast          Caps = 1 << 5  // primary: datagrams to a group
	CapCollective         Caps = 1 << 6  // primary: collective operations
	CapRead               Caps = 1 << 8  // modifier: may read remote memory
	CapWrite              Caps = 1 << 9  // modifier: may write remote memory
	CapRecv               Caps = 1 << 10 // modifier: may receive messages
	CapSend               Caps = 1 << 11 // modifier: may send messages
	CapRemoteRead         Caps = 1 << 12 // modifier: peers may read its memory
	CapRemoteWrite        Caps = 1 << 13 // modifier: peers may write its memory
	CapMultiRecv          Caps = 1 << 16 // secondary: one buffer takes many messages
	CapTrigger            Caps = 1 << 20 // secondary: operations that a counter starts
	CapFence              Caps = 1 << 21 // secondary: operations that wait for earlier ones
	CapAVUserID           Caps = 1 << 41 // primary: sources reported by the caller's own ids
	CapPeer               Caps = 1 << 43 // primary: use as another provider's peer
	CapTaggedDirectedRecv Caps = 1 << 45 // primary: CapDirectedRecv for tagged receives alone
	CapTaggedMultiRecv    Caps = 1 << 46 // secondary: CapMultiRecv for tagged receives
	CapHMEM               Caps = 1 << 47 // primary: buffers in device memory
	CapExactDirectedRecv  Caps = 1 << 48 // primary: every receive names its source
	CapRMAPMEM            Caps = 1 << 49 // secondary: regions in persistent memory
	CapSourceErr          Caps = 1 << 50 // secondary: an unknown source's address is handed over; needs CapSource
	CapLocalComm          Caps = 1 << 51 // secondary: reaches peers on this host
	CapRemoteComm         Caps = 1 << 52 // secondary: reaches peers on other hosts
	CapSharedAV           Caps = 1 << 53 // secondary: address vectors shared between processes
	CapRMAEvent           Caps = 1 << 56 // secondary: completions at the target of a remote access
	CapSource             Caps = 1 << 57 // secondary: receive completions name the sender
	CapNamedRxCtx         Caps = 1 << 58 // primary: a sender picks the peer's receive context
	CapDirectedRecv       Caps = 1 << 59 // primary: a receive may name its source
)

var capNames = names.Table[Caps]{
	Kind: "capability",
	Set:  true,
	Names: map[Caps]string{
		CapMsg:                "FI_MSG",
		CapRMA:                "FI_RMA",
		CapTagged:             "FI_TAGGED",
		CapAtomic:             "FI_ATOMIC",
		CapMulticast:          "FI_MULTICAST",
		CapCollective:         "FI_COLLECTIVE",
		CapRead:               "FI_READ",
		CapWrite:              "FI_WRITE",
		CapRecv:               "FI_RECV",
		CapSend:               "FI_SEND",
		CapRemoteRead:         "FI_REMOTE_READ",
		CapRemoteWrite:        "FI_REMOTE_WRITE",
		CapMultiRecv:          "FI_MULTI_RECV",
		CapTrigger:            "FI_TRIGGER",
		CapFence:              "FI_FENCE",
		CapAVUserID:           "FI_AV_USER_ID",
		CapPeer:               "FI_PEER",
		CapTaggedDirectedRecv: "FI_TAGGED_DIRECTED_RECV",
		CapTaggedMultiRecv:    "FI_TAGGED_MULTI_RECV",
		CapHMEM:               "FI_HMEM",
		CapExactDirectedRecv:  "FI_EXACT_DIRECTED_RECV",
		CapRMAPMEM:            "FI_RMA_PMEM",
		CapSourceErr:          "FI_SOURCE_ERR",
		CapLocalComm:          "FI_LOCAL_COMM",
		CapRemoteComm:         "FI_REMOTE_COMM",
		CapSharedAV:           "FI_SHARED_AV",
		CapRMAEvent:           "FI_RMA_EVENT",
		CapSource:             "FI_SOURCE",
		CapNamedRxCtx:         "FI_NAMED_RX_CTX",
		CapDirectedRecv:       "FI_DIRECTED_RECV",
	},
	Aliases: map[string]Caps{"FI_ATOMICS": CapAtomic, "FI_TRANSMIT": CapSend},
}

// String returns libfabric's names for c, such as "FI_MSG|FI_RMA".
func (c Caps) String() string { return capNames.Format(c) }

// MarshalText returns the same text as String.
func (c Caps) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads that text, or a looser form such as "msg, rma".
func (c *Caps) UnmarshalText(text []byte) error { return unmarshalName(&capNames, c, text) }
