package job

import (
	"context"
	"fmt"
	"time"
)

// retry calls try until that is done or ctx ends. The error is then ctx's, and
// tells of the last try that had its full time.
func retry(ctx context.Context, try func() (done bool, err error)) error {
	var last error
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		done, err := try()
		if done {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w (%s)", ctx.Err(), last.Error())
		}
	}
}

// overtime returns a context for what must still be said after ctx has ended.
func overtime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), grace)
}
