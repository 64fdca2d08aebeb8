// Package sample makes bytes to send, and finds where those that arrive are wrong.
package sample

import (
	"bytes"
	"fmt"
	"math/rand/v2"
)

// Noise returns n bytes without a pattern, which are the same in every process.
func Noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // it cannot fail
	return b
}

// Tile fills b with unit, over and over, and returns it.
func Tile(b, unit []byte) []byte {
	for filled := copy(b, unit); filled < len(b); filled *= 2 {
		copy(b[filled:], b[:filled])
	}
	return b
}

// FirstUntiled returns the first place at which b is not what Tile makes of unit, or -1.
func FirstUntiled(b, unit []byte) int {
	n := min(len(b), len(unit))
	if i := FirstDifference(b[:n], unit[:n]); i >= 0 {
		return i
	} else if i := FirstDifference(b[n:], b[:len(b)-n]); i >= 0 {
		return n + i
	}
	return -1
}

// FirstDifference compares slices of one length, and returns -1 if they are equal.
func FirstDifference(got, want []byte) int {
	if bytes.Equal(got, want) {
		return -1
	}
	for i := range got {
		if got[i] != want[i] {
			return i
		}
	}
	return 0 // something is still writing
}

// Compare names the first wrong byte in got, which is the piece at an offset in so many bytes.
func Compare(got, want []byte, offset, total int) error {
	if i := FirstDifference(got, want); i >= 0 {
		return fmt.Errorf("byte %d of %d is %#02x instead of %#02x", offset+i, total, got[i], want[i])
	}
	return nil
}
