package frame

import (
	"encoding/binary"
	"math/bits"
)

// The Internet checksum is the same in either byte order (RFC 1071), so sums here are little-endian.
var le, be = binary.LittleEndian, binary.BigEndian

// add returns the one's complement sum of a sum and b, which starts at an even offset.
func add(sum uint64, b []byte) uint64 {
	var carry uint64
	for ; len(b) >= 32; b = b[32:] {
		sum, carry = bits.Add64(sum, le.Uint64(b), 0)
		sum, carry = bits.Add64(sum, le.Uint64(b[8:]), carry)
		sum, carry = bits.Add64(sum, le.Uint64(b[16:]), carry)
		sum, carry = bits.Add64(sum, le.Uint64(b[24:]), carry)
		sum += carry
	}
	for ; len(b) >= 8; b = b[8:] {
		sum, carry = bits.Add64(sum, le.Uint64(b), 0)
		sum += carry
	}
	var tail uint64
	if len(b) >= 4 {
		tail, b = uint64(le.Uint32(b)), b[4:]
	}
	for i, c := range b {
		tail += uint64(c) << (8 * i)
	}
	sum, carry = bits.Add64(sum, tail, 0)
	return sum + carry
}

func fold(sum uint64) uint16 {
	sum = sum>>32 + sum&0xffffffff
	sum = sum>>16 + sum&0xffff
	sum = sum>>16 + sum&0xffff
	return uint16(sum>>16 + sum)
}

// pseudo returns the sum of UDP's pseudo-header.
func pseudo(addrs []byte, length int) uint64 { return add(ProtocolUDP<<8+term(length), addrs) }

// term returns what a field of 16 bits adds to a sum.
func term(field int) uint64 { return uint64(bits.ReverseBytes16(uint16(field))) }
