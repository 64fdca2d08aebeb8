// Package random draws numbers that no other process draws too.
//
// Package math/rand does not: the runtime seeds it from the auxiliary vector,
// which all children of a C program share if they load Weft after a fork.
package random

import (
	"crypto/rand"
	"encoding/binary"
)

// Uint64 returns a random number that cannot be guessed and is not zero.
func Uint64() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // documented never to fail
	return max(binary.LittleEndian.Uint64(b[:]), 1)
}
