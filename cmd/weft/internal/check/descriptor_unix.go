//go:build unix

package check

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"
)

const hasDescriptors = true

// awaitReadable returns nil only once fd is readable, so that a lost wake-up shows.
func awaitReadable(ctx context.Context, fd int) error {
	const milliseconds = 20 // between looks at ctx
	for ctx.Err() == nil {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, milliseconds)
		if n > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return ctx.Err()
}
