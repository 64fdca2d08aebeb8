package weft

import "github.com/weft-fabric/weft/internal/names"

// An AddrFormat is a binary form of an [Address]. The zero value is
// unspecified.
type AddrFormat uint32

// The address formats, with libfabric's values.
const (
	FormatSockaddr    AddrFormat = 1  // any socket address
	FormatSockaddrIn  AddrFormat = 2  // Linux's sockaddr_in
	FormatSockaddrIn6 AddrFormat = 3  // Linux's sockaddr_in6
	FormatStr         AddrFormat = 9  // text that ends in a NUL
	FormatSockaddrIP  AddrFormat = 17 // sockaddr_in or sockaddr_in6
)

var addrFormatNames = names.Table[AddrFormat]{
	Kind:   "address format",
	Prefix: "FI_ADDR_",
	Names: map[AddrFormat]string{
		0:                 "FI_FORMAT_UNSPEC",
		FormatSockaddr:    "FI_SOCKADDR",
		FormatSockaddrIn:  "FI_SOCKADDR_IN",
		FormatSockaddrIn6: "FI_SOCKADDR_IN6",
		FormatStr:         "FI_ADDR_STR",
		FormatSockaddrIP:  "FI_SOCKADDR_IP",

		// Named only so that asking for one is refused by name.
		4:  "FI_SOCKADDR_IB",
		5:  "FI_ADDR_PSMX",
		6:  "FI_ADDR_GNI",
		7:  "FI_ADDR_BGQ",
		8:  "FI_ADDR_MLX",
		10: "FI_ADDR_PSMX2",
		11: "FI_ADDR_IB_UD",
		12: "FI_ADDR_EFA",
		13: "FI_ADDR_PSMX3",
		14: "FI_ADDR_OPX",
		15: "FI_ADDR_CXI",
		16: "FI_ADDR_UCX",
	},
	Aliases: map[string]AddrFormat{"UNSPEC": 0, "IPV4": FormatSockaddrIn, "IPV6": FormatSockaddrIn6},
}

// String returns libfabric's name for a, such as "FI_SOCKADDR".
func (a AddrFormat) String() string { return addrFormatNames.Format(a) }

// MarshalText returns the same text as String.
func (a AddrFormat) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads that text, or a looser form such as "sockaddr".
func (a *AddrFormat) UnmarshalText(text []byte) error {
	return unmarshalName(&addrFormatNames, a, text)
}
