package weft

import (
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/memory"
)

// The classes of capabilities in fi_getinfo(3).
const (
	messageCaps      = CapMsg | CapTagged | CapMulticast
	messageModifiers = CapSend | CapRecv
	memoryCaps       = CapRMA | CapAtomic
	memoryModifiers  = CapRead | CapWrite | CapRemoteRead | CapRemoteWrite
	secondaryCaps    = CapMultiRecv | CapTaggedMultiRecv | CapSource | CapSourceErr | CapRMAEvent | CapRMAPMEM |
		CapSharedAV | CapTrigger | CapFence | CapLocalComm | CapRemoteComm
)

// The capabilities that apply to each part of an Info.
const (
	eitherSideCaps = messageCaps | memoryCaps | CapCollective | CapHMEM | CapTrigger | CapRMAPMEM
	txSideCaps     = eitherSideCaps | CapSend | CapRead | CapWrite | CapFence | CapNamedRxCtx
	rxSideCaps     = eitherSideCaps&^CapMulticast | CapRecv | CapRemoteRead | CapRemoteWrite | CapRMAEvent |
		CapDirectedRecv | CapTaggedDirectedRecv | CapExactDirectedRecv |
		CapMultiRecv | CapTaggedMultiRecv | CapSource | CapSourceErr
	domainWideCaps = CapLocalComm | CapRemoteComm | CapSharedAV | CapAVUserID | CapPeer
)

// grantCaps returns the capabilities of the endpoint as a whole.
func grantCaps(n *fabric.Negotiation, hints Info, offered Caps) Caps {
	// Every provider takes device memory, asked or not, once a kind of it has been imported.
	if (hints.Caps|hints.Tx.Caps|hints.Rx.Caps)&CapHMEM != 0 && memory.HasVendors() {
		offered |= CapHMEM
	}
	fabric.GrantSet(n, "caps", hints.Caps, offered)

	// CapSourceErr turns successes into errors, so nobody gets it unasked.
	asked := hints.Caps | hints.Rx.Caps
	if asked&CapSourceErr == 0 {
		offered &^= CapSourceErr
	} else if asked&CapSource == 0 && offered&CapSourceErr != 0 {
		n.Refuse("caps", "FI_SOURCE_ERR without FI_SOURCE", (CapSource | CapSourceErr).String())
	}
	return impliedCaps(hints.Caps, offered)
}

// grantPartCaps returns the capabilities of one side or of the domain, which must
// lie within those of the whole. Bits that do not apply to the part are
// dropped, since callers commonly copy the whole into each.
func grantPartCaps(n *fabric.Negotiation, field string, asked, whole, applicable Caps) Caps {
	fabric.GrantSet(n, field, asked, whole)
	return impliedCaps(asked&applicable, whole&applicable)
}

// impliedCaps returns those of the offered capabilities that come with the
// ones asked for.
func impliedCaps(asked, offered Caps) Caps {
	if asked == 0 {
		return offered
	}
	if asked&messageCaps != 0 && asked&messageModifiers == 0 {
		asked |= messageModifiers
	}
	if asked&memoryCaps != 0 && asked&memoryModifiers == 0 {
		asked |= memoryModifiers
	}
	return (asked | secondaryCaps) & offered
}
