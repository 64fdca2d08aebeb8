package list

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

func TestFIFOIsASlice(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var (
			q    FIFO[int]
			want []int
		)
		for i, choice := range rapid.SliceOfN(rapid.IntRange(0, 2), 50, 200).Draw(t, "steps") {
			if choice > 0 || len(want) == 0 {
				q.Push(i)
				want = append(want, i)
			} else if got := q.Pop(); got != want[0] {
				t.Fatalf("popped %d from %v", got, want)
			} else {
				want = want[1:]
			}
			if n := len(want); q.Len() != n || n > 0 && *q.At(n - 1) != want[n-1] {
				t.Fatalf("%v is not %v", q, want)
			}
		}
		byLastDigit := func(a, b int) int { return cmp.Compare(a%10, b%10) }
		q.SortFunc(byLastDigit)
		slices.SortStableFunc(want, byLastDigit)
		for i := range want {
			if got := q.Pop(); got != want[i] {
				t.Fatalf("sorted, value %d is %d, of %v", i, got, want)
			}
		}
	})
}
