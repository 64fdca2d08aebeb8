//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"encoding/binary"
	"net"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// readAddress reads the address at p, whose length is not given, and returns that too.
func readAddress(p unsafe.Pointer, format weft.AddrFormat) (addr weft.Address, size int, err error) {
	const afInet6, sizeIn, sizeIn6 = 10, 16, 28
	switch {
	case p == nil:
		return addr, 0, invalid("the address is null")
	case format == weft.FormatStr:
		size = int(C.strlen((*C.char)(p))) + 1
	case format == weft.FormatSockaddrIn6 || binary.NativeEndian.Uint16(view(p, 2)) == afInet6:
		size = sizeIn6
	default:
		size = sizeIn
	}
	err = addr.UnmarshalBinary(view(p, C.size_t(size)))
	return addr, size, err
}

// decodeAddress reads an address of a known length, or none if p is null. The
// length of text may leave out its NUL.
func decodeAddress(p unsafe.Pointer, n C.size_t) (addr weft.Address, err error) {
	if b := view(p, n); len(b) > 0 {
		err = addr.UnmarshalBinary(append(slices.Clone(b), 0))
	}
	return addr, err
}

// encodeAddress pads text to one length, since MPI libraries take all the
// addresses of a job to be as long as their own.
func encodeAddress(addr weft.Address) ([]byte, error) {
	b, err := addr.MarshalBinary()
	if addr.Format() == weft.FormatStr {
		b = append(b, make([]byte, max(C.FI_NAME_MAX-len(b), 0))...)
	}
	return b, err
}

// writeAddress copies addr to the *n bytes at p, and sets *n to its length.
func writeAddress(p unsafe.Pointer, n *C.size_t, addr weft.Address) error {
	b, err := encodeAddress(addr)
	if err == nil && !copyOut(p, n, b) {
		return errTooSmall
	}
	return err
}

// addressText is libfabric's way to write addr.
func addressText(addr weft.Address) string {
	ap, _ := addr.AddrPort()
	switch addr.Format() {
	case weft.FormatSockaddrIn:
		return "fi_sockaddr_in://" + ap.String()
	case weft.FormatSockaddrIn6:
		return "fi_sockaddr_in6://" + ap.String()
	}
	return addr.String()
}

// nameAddress returns the transport's address for a node and service, either of
// which may be empty. The node may be a whole address instead.
func nameAddress(transport, node, service string) (weft.Address, error) {
	if strings.Contains(node, "://") {
		return weft.ParseAddress(node)
	}
	port, err := net.LookupPort("tcp", service)
	if err != nil {
		return weft.Address{}, invalid(err.Error())
	}
	hostPort := net.JoinHostPort(strings.Trim(node, "[]"), strconv.Itoa(port))
	addr, err := weft.ParseAddress(transport + "://" + hostPort)
	if err != nil && isThisHost(hostPort) {
		// A transport that stays on this host knows it by no name.
		return weft.ParseAddress(transport + "://:" + strconv.Itoa(port))
	}
	return addr, err
}

func isThisHost(hostPort string) bool {
	addr, err := weft.ParseAddress("tcp://" + hostPort)
	if err == nil {
		_, err = weft.GetInfo(weft.Info{Src: addr})
	}
	return err == nil
}
