package bench

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/collective"
)

// An AllreduceResult is the outcome of [Allreduce].
type AllreduceResult struct {
	Test     string  `json:"test"`
	Provider string  `json:"provider"` // left to the caller
	Ranks    int     `json:"ranks"`
	Size     int     `json:"size"`
	Count    int     `json:"count"`
	Mean     float64 `json:"usec"` // of one call, on the slowest rank
}

// Allreduce warms up and then times count sums of size bytes, or with a count of
// 0 as many as take about half a second. All ranks call it. The elements are
// float64, or bytes if the size does not divide into those.
func Allreduce(ctx context.Context, g *collective.Group, size, count int) (AllreduceResult, error) {
	if size%8 == 0 {
		return timeSums[float64](ctx, g, size, count)
	}
	return timeSums[byte](ctx, g, size, count)
}

func timeSums[T byte | float64](ctx context.Context, g *collective.Group, size, count int) (_ AllreduceResult, err error) {
	n := size / weft.DatatypeOf[T]().Size()
	s := &sums[T]{g, make([]T, n), make([]T, n), collective.Sum[T]}
	for i := range s.src {
		s.src[i] = s.term(i)
	}
	pass := func(count int) (elapsed time.Duration) {
		if err == nil {
			elapsed, err = s.pass(ctx, count)
		}
		return elapsed
	}
	runtime.GC() // now, rather than during a pass
	// Going on to four sums leaves behind the passes that pay for connections and page faults.
	count = cmp.Or(count, Job{}.warmUp(4, pass))
	mean := float64(pass(count)) / float64(time.Microsecond) / float64(count)
	return AllreduceResult{Test: "allreduce", Ranks: g.Size(), Size: size, Count: count, Mean: round(mean, 4)}, err
}

// In sums, rank r's elements are r+1 times a factor, so their total is known.
type sums[T byte | float64] struct {
	g        *collective.Group
	dst, src []T
	op       collective.Op[T]
}

func factor(i int) int { return i%1021 + 1 }

func (s *sums[T]) term(i int) T  { return T((s.g.Rank() + 1) * factor(i)) }
func (s *sums[T]) total(i int) T { return T(s.g.Size() * (s.g.Size() + 1) / 2 * factor(i)) }

// pass returns the slowest rank's time for count sums. The first element changes
// and is checked with each, and the others are checked after the last.
func (s *sums[T]) pass(ctx context.Context, count int) (time.Duration, error) {
	clear(s.dst)
	if err := collective.Barrier(ctx, s.g); err != nil {
		return 0, err
	}
	var wrong int64
	began := now()
	for i := range count {
		if len(s.src) > 0 {
			s.src[0] = s.term(i)
		}
		// In a job of one, nothing else looks at ctx.
		if err := collective.Allreduce(ctx, s.g, s.dst, s.src, s.op); err != nil || i%1024 == 0 && ctx.Err() != nil {
			return 0, cmp.Or(err, ctx.Err())
		}
		if len(s.dst) > 0 && s.dst[0] != s.total(i) {
			wrong++
		}
	}
	elapsed := max(now()-began, 1)
	for i := 1; i < len(s.dst); i++ {
		if s.dst[i] != s.total(i) {
			wrong++
		}
	}
	worst := []int64{int64(elapsed), wrong}
	if err := collective.Allreduce(ctx, s.g, worst, worst, collective.Max); err != nil {
		return 0, err
	} else if wrong = max(wrong, worst[1]); wrong > 0 {
		return 0, fmt.Errorf("%d sums of %v are wrong on one rank", wrong, weft.DatatypeOf[T]())
	}
	return time.Duration(worst[0]), nil
}
