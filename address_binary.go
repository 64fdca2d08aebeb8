package weft

import (
	"bytes"
	"fmt"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/netif"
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
	ap, isIP := a.AddrPort()
	switch {
	case a == Address{}:
		return nil, nil
	case !isIP:
		return append([]byte(a.String()), 0), nil
	}
	scope, err := netif.ScopeID(ap.Addr().Zone())
	if err != nil {
		return nil, opError("marshal", a, errno.Invalid.Wrap(err))
	}
	return fabric.Sockaddr(ap, scope), nil
}

// UnmarshalBinary reads any form that MarshalBinary writes, and ignores
// padding after it. A socket address names no provider, so it becomes one of
// auto, which every provider over IP takes. A scope id becomes the name of this host's interface of
// that index, or stays a number if there is none. On failure a is left alone
// and the error matches [ErrInvalid].
func (a *Address) UnmarshalBinary(b []byte) error {
	ap, scope, isSockaddr := fabric.ParseSockaddr(b)
	text, _, terminated := bytes.Cut(b, []byte{0})
	switch {
	case len(b) == 0:
		*a = Address{}
	case isSockaddr:
		*a = addressOf(fabric.IPAddress("auto", ap.Addr().WithZone(netif.Zone(scope)), ap.Port()))
	case terminated && bytes.Contains(text, []byte("://")):
		return a.UnmarshalText(text)
	default:
		detail := fmt.Sprintf("%d bytes starting %.8x are neither a socket address nor text ending in NUL", len(b), b)
		return opError("unmarshal address", Address{}, errno.Invalid.With(detail))
	}
	return nil
}
