//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/weft-fabric/weft"
)

// A name is what C calls an address. In the ticketed formats it is nameMark, the plain
// address padded with zeros, and the ticket, which lies past a NUL so that printing the
// name as text leaves it out. The mark lets any address vector take either kind.
type name struct {
	addr   weft.Address
	ticket weft.Ticket
}

const (
	nameMark = "\xf7wft" // starts no socket address and no text
	// plainRoom holds a sockaddr_in6, or a shm name of Weft's choosing. MPICH's port
	// names could not hold a host's name and 64 bytes.
	plainRoom    = 28
	ticketedSize = len(nameMark) + plainRoom + len(weft.Ticket{})

	// ticketedFormat plus a plain format is that of names with such an address. The top bit is
	// FI_PROV_SPECIFIC. They stay distinct since Open MPI spreads its ranks over the offers of one format.
	ticketedFormat = 1<<31 | 'W'<<8
)

// splitFormat returns the plain format in an addr_format, and whether that is a ticketed one.
func splitFormat(format C.uint32_t) (plain weft.AddrFormat, ticketed bool) {
	if format&^0xff == ticketedFormat {
		return weft.AddrFormat(format & 0xff), true
	}
	return weft.AddrFormat(format), false
}

// isTicketed reports whether c, which may be null, is in a ticketed format.
func isTicketed(c *C.struct_fi_info) bool {
	if c == nil {
		return false
	}
	_, ticketed := splitFormat(c.addr_format)
	return ticketed
}

// isMarked reads no further than the first byte that differs.
func isMarked(p unsafe.Pointer) bool {
	for i := range len(nameMark) {
		if p == nil || *(*byte)(unsafe.Add(p, i)) != nameMark[i] {
			return false
		}
	}
	return true
}

// readName reads the name at p, whose length is not given, and returns that too.
func readName(p unsafe.Pointer, format weft.AddrFormat) (n name, size int, err error) {
	const afInet6, sizeIn, sizeIn6 = 10, 16, 28
	switch {
	case p == nil:
		return n, 0, invalid("the address is null")
	case isMarked(p):
		size = ticketedSize
	case format == weft.FormatStr:
		size = int(C.strlen((*C.char)(p))) + 1
	case binary.NativeEndian.Uint16(view(p, 2)) == afInet6 || format == weft.FormatSockaddrIn6:
		size = sizeIn6
	default:
		size = sizeIn
	}
	n, err = decodeName(p, C.size_t(size))
	return n, size, err
}

// decodeName reads a name of a known length, or none if p is null. The length of
// text may leave out its NUL.
func decodeName(p unsafe.Pointer, size C.size_t) (n name, err error) {
	b, marked := bytes.CutPrefix(view(p, size), []byte(nameMark))
	switch {
	case marked && size < C.size_t(ticketedSize):
		return n, invalid(fmt.Sprintf("an address with a ticket has %d bytes, not %d", ticketedSize, size))
	case marked:
		b, n.ticket = b[:plainRoom], weft.Ticket(b[plainRoom:])
	case len(b) == 0:
		return n, nil
	}
	err = n.addr.UnmarshalBinary(append(slices.Clone(b), 0))
	return n, err
}

// encode returns n in a ticketed format if it has a ticket or if that is asked for, and
// otherwise plain. Text is padded to one length, since MPI libraries take all the addresses
// of a job to be as long as their own. Text too long for a ticket can only be plain.
func (n name) encode(ticketed bool) ([]byte, error) {
	b, err := n.addr.MarshalBinary()
	switch secret := n.ticket != (weft.Ticket{}); {
	case err != nil || len(b) == 0:
	case (secret || ticketed) && len(b) <= plainRoom:
		b = slices.Concat([]byte(nameMark), b, make([]byte, plainRoom-len(b)), n.ticket[:])
	case secret:
		return nil, invalid(n.addr.String() + " is too long to go with a ticket")
	case n.addr.Format() == weft.FormatStr:
		b = append(b, make([]byte, max(C.FI_NAME_MAX-len(b), 0))...)
	}
	return b, err
}

// write copies n to the *size bytes at p, and sets *size to its length.
func (n name) write(p unsafe.Pointer, size *C.size_t, ticketed bool) error {
	b, err := n.encode(ticketed)
	if err == nil && !copyOut(p, size, b) {
		return errTooSmall
	}
	return err
}
