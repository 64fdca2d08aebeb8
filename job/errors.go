package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/weft-fabric/weft"
)

// A MissingError says which ranks had not arrived when a [Join] gave up. It
// matches [weft.ErrTimedOut] or [weft.ErrCanceled].
type MissingError struct {
	// Ranks is in ascending order. It has only rank 0 if the ranks were to meet
	// there and that has not answered, and is empty if the launcher cannot tell.
	Ranks []int
	// Err is why the wait ended: the context's error, or word from another rank.
	Err error
}

// Error names the ranks.
func (e *MissingError) Error() string {
	switch len(e.Ranks) {
	case 0:
		return fmt.Sprintf("not all ranks arrived, and the launcher does not tell which: %v", e.Err)
	case 1:
		return fmt.Sprintf("rank %d never arrived: %v", e.Ranks[0], e.Err)
	default:
		return fmt.Sprintf("ranks %s never arrived: %v", runs(e.Ranks), e.Err)
	}
}

// Unwrap returns the class and the cause.
func (e *MissingError) Unwrap() []error { return []error{classOf(e.Err), e.Err} }

// runs returns ascending numbers in the form "1, 4-7".
func runs(ranks []int) string {
	var list []string
	for len(ranks) > 0 {
		n := 1
		for n < len(ranks) && ranks[n] == ranks[0]+n {
			n++
		}
		if n == 1 {
			list = append(list, fmt.Sprint(ranks[0]))
		} else {
			list = append(list, fmt.Sprintf("%d-%d", ranks[0], ranks[n-1]))
		}
		ranks = ranks[n:]
	}
	return strings.Join(list, ", ")
}

// A classed error matches an Errno that its text leaves out.
type classed struct {
	class weft.Errno
	error
}

func (e *classed) Unwrap() []error { return []error{e.class, e.error} }

func errorf(class weft.Errno, format string, args ...any) error {
	return &classed{class, fmt.Errorf(format, args...)}
}

func classOf(err error) weft.Errno {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return weft.ErrTimedOut
	case errors.Is(err, context.Canceled):
		return weft.ErrCanceled
	}
	class, _ := errors.AsType[weft.Errno](err)
	return cmp.Or(class, weft.ErrIO)
}
