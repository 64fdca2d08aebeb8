package weft

import "github.com/weft-fabric/weft/internal/names"

// An EndpointType is a style of communication. The zero value is unspecified.
type EndpointType uint32

// The endpoint types, with libfabric's values.
const (
	MSG   EndpointType = 1 // reliable, connected to one peer
	DGRAM EndpointType = 2 // unreliable datagrams to any peer
	RDM   EndpointType = 3 // reliable, to any peer, connecting on demand
)

var endpointTypeNames = names.Table[EndpointType]{
	Kind:   "endpoint type",
	Prefix: "FI_EP_",
	Names: map[EndpointType]string{
		0:     "FI_EP_UNSPEC",
		MSG:   "FI_EP_MSG",
		DGRAM: "FI_EP_DGRAM",
		RDM:   "FI_EP_RDM",
	},
}

// String returns libfabric's name for e, such as "FI_EP_MSG".
func (e EndpointType) String() string { return endpointTypeNames.Format(e) }

// MarshalText returns the same text as String.
func (e EndpointType) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads that text, or a looser form such as "msg".
func (e *EndpointType) UnmarshalText(text []byte) error {
	return unmarshalName(&endpointTypeNames, e, text)
}
