//go:build !race

package sys

import (
	"bytes"
	"testing"
)

// CopyLong leaves the assembly out on older processors.
func TestMoveStringMovesThatMuch(t *testing.T) {
	src := bytes.Repeat([]byte("abcdefg"), minLong)
	for _, n := range []int{1, minLong, minLong + 3} {
		got, want := make([]byte, n+2), make([]byte, n+2)
		copy(want[1:n+1], src)
		if moveString(&got[1], &src[0], n); !bytes.Equal(got, want) {
			t.Errorf("%d bytes were not moved rightly", n)
		}
	}
}
