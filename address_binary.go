package weft

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/netif"
)

// Linux's socket addresses, which Weft uses on every system so that the bytes
// mean the same everywhere. Family and scope id are in host order.
const (
	linuxAFInet     = 2
	linuxAFInet6    = 10
	sockaddrInSize  = 16 // family, port, address, 8 zeros
	sockaddrIn6Size = 28 // family, port, flow label, address, scope id
)

// Format returns the format that MarshalBinary gives a: [FormatSockaddrIn] or
// [FormatSockaddrIn6] for one that holds an IP address, zero for the
// zero Address, and [FormatStr] for any other.
func (a Address) Format() AddrFormat {
	ap, isIP := a.AddrPort()
	switch {
	case a == Address{}:
		return 0
	case !isIP:
		return FormatStr
	case ap.Addr().Is4():
		return FormatSockaddrIn
	}
	return FormatSockaddrIn6
}

// MarshalBinary returns a in the form that [Address.Format] names, which is
// what libfabric's fi_getname returns and fi_av_insert takes. The zero Address
// is empty. A zone becomes its interface's index, so it is an error if this
// host has no interface of that name.
func (a Address) MarshalBinary() ([]byte, error) {
	ap, _ := a.AddrPort()
	switch a.Format() {
	case FormatSockaddrIn:
		b := make([]byte, sockaddrInSize)
		binary.NativeEndian.PutUint16(b, linuxAFInet)
		binary.BigEndian.PutUint16(b[2:], ap.Port())
		copy(b[4:], ap.Addr().AsSlice())
		return b, nil
	case FormatSockaddrIn6:
		scope, err := netif.ScopeID(ap.Addr().Zone())
		if err != nil {
			return nil, opError("marshal", a, errno.Invalid.Wrap(err))
		}
		b := make([]byte, sockaddrIn6Size)
		binary.NativeEndian.PutUint16(b, linuxAFInet6)
		binary.BigEndian.PutUint16(b[2:], ap.Port())
		copy(b[8:], ap.Addr().AsSlice())
		binary.NativeEndian.PutUint32(b[24:], scope)
		return b, nil
	case FormatStr:
		return append([]byte(a.String()), 0), nil
	}
	return nil, nil
}

// UnmarshalBinary reads any form that MarshalBinary writes, and ignores
// padding after it. A socket address names no provider, so it becomes one of
// auto, which every provider over IP takes. A scope id becomes the name of this host's interface of
// that index, or stays a number if there is none. On failure a is left alone
// and the error matches [ErrInvalid].
func (a *Address) UnmarshalBinary(b []byte) error {
	var family uint16
	if len(b) >= 2 {
		family = binary.NativeEndian.Uint16(b)
	}
	text, _, terminated := bytes.Cut(b, []byte{0})
	switch {
	case len(b) == 0:
		*a = Address{}
	case family == linuxAFInet && len(b) >= sockaddrInSize:
		*a = ipAddress("auto", netip.AddrFrom4([4]byte(b[4:])), binary.BigEndian.Uint16(b[2:]))
	case family == linuxAFInet6 && len(b) >= sockaddrIn6Size:
		zone := netif.Zone(binary.NativeEndian.Uint32(b[24:]))
		*a = ipAddress("auto", netip.AddrFrom16([16]byte(b[8:])).WithZone(zone), binary.BigEndian.Uint16(b[2:]))
	case terminated && bytes.Contains(text, []byte("://")):
		return a.UnmarshalText(text)
	default:
		detail := fmt.Sprintf("%d bytes starting %.8x are neither a socket address nor text ending in NUL", len(b), b)
		return opError("unmarshal address", Address{}, errno.Invalid.With(detail))
	}
	return nil
}
