package sys

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

func TestStreamCopiesAtAnyAlignment(t *testing.T) {
	const page = 4096
	src, mem := make([]byte, 2*page), make([]byte, 400)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src)
	for at := range 70 {
		for n := range 300 {
			from, want := src[n*97%page:][:n], make([]byte, len(mem))
			clear(mem)
			Stream(mem[at:at+n], from)
			if copy(want[at:], from); !bytes.Equal(mem, want) {
				t.Fatalf("%d bytes at offset %d differ", n, at)
			}
		}
	}
}

// The result is added to offsets that nothing checks.
func TestDelayReturnsZero(t *testing.T) {
	for _, cycles := range []int{math.MinInt, -1, 0, 1, 6, 7, 255, 1500, 70_001} {
		if got := Delay(cycles); got != 0 {
			t.Errorf("Delay(%d) = %d", cycles, got)
		}
	}
}
