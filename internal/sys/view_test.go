package sys

import (
	"math/rand/v2"
	"testing"
)

// The short side lies in a longer array, which shows a byte that is written past its end.
func TestShortCopiesDoAsCopy(t *testing.T) {
	const most = 52
	src := make([]byte, most)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src)
	for long := range most {
		var few, same [2 * most]byte
		CopyFew(few[:long], src[:long])
		if copy(same[:], src[:long]); few != same {
			t.Fatalf("%d bytes: %x, want %x", long, few, same)
		}
		for at := range long + 1 {
			for short := range most {
				var got, want [2 * most]byte
				CopyTo(got[:long], uint32(at), src[:short])
				if copy(want[at:long], src[:short]); got != want {
					t.Fatalf("%d bytes to offset %d of %d: %x, want %x", short, at, long, got, want)
				}
				got, want = [2 * most]byte{}, [2 * most]byte{}
				CopyFrom(got[:short], src[:long], uint32(at))
				if copy(want[:short], src[at:long]); got != want {
					t.Fatalf("%d bytes from offset %d of %d: %x, want %x", short, at, long, got, want)
				}
			}
		}
	}
}
