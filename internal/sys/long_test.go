package sys

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestCopyLongIsCopy(t *testing.T) {
	const at = 48 << 10
	start := make([]byte, 3*at)
	_, _ = rand.NewChaCha8([32]byte{}).Read(start)
	for _, n := range []int{0, 1, 8<<10 - 1, 8 << 10, 20_001} {
		for _, lead := range []int{-at, -n, -64, -1, 0, 1, 63, 64, n - 1, n, 40 << 10, 40<<10 + 1, 40<<10 + 64} {
			for _, spare := range [][2]int{{0, 0}, {7, 0}, {0, 7}} {
				got, want := bytes.Clone(start), bytes.Clone(start)
				copy(want[at+lead:][:n], want[at:])
				if copied := CopyLong(got[at+lead:][:n+spare[0]], got[at:][:n+spare[1]]); copied != n || !bytes.Equal(got, want) {
					t.Errorf("%d bytes, moved by %d with %v to spare: %d copied, or not rightly", n, lead, spare, copied)
				}
			}
		}
	}
}
