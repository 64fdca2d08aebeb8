//go:build !portable

package accept

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
)

const (
	backlog = 4096
	batch   = 32
	// rest is how long to leave a socket alone that cannot be served, as when
	// descriptors have run out. It stays readable, so asking again would spin.
	rest = 50 * time.Millisecond
	// shortRest takes its place while a descriptor is being freed.
	shortRest = time.Millisecond
)

// A Socket is a bound stream socket.
type Socket struct {
	loop    *loop.Loop
	watch   loop.Watch
	timer   loop.Timer
	take    func(fd int, from unix.Sockaddr)
	starved func() bool
}

// New takes ownership of the non-blocking socket fd. Starved is that of [transport.Config].
func New(l *loop.Loop, fd int, starved func() bool) *Socket {
	s := &Socket{loop: l, starved: starved}
	s.watch = loop.Watch{FD: fd, Ready: s.ready}
	return s
}

// Listen passes each new connection, non-blocking, to take.
func (s *Socket) Listen(take func(fd int, from unix.Sockaddr)) error {
	if err := unix.Listen(s.watch.FD, backlog); err != nil {
		return os.NewSyscallError("listen", err)
	}
	s.take = take
	return s.loop.Watch(&s.watch, loop.Readable)
}

func (s *Socket) ready(loop.Events) {
	for i := range batch {
		fd, from, err := unix.Accept4(s.watch.FD, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch {
		case err == nil:
			s.take(fd, from)
		case errors.Is(err, unix.ECONNABORTED):
		case errors.Is(err, unix.EAGAIN), i > 0: // it fails for want of a descriptor also if nobody waits
			return
		default:
			pause := rest
			if errno.Of(err) == errno.TooManyFiles && s.starved != nil && s.starved() {
				pause = shortRest
			}
			s.loop.Unwatch(&s.watch)
			s.loop.After(&s.timer, pause, s.resume)
			return
		}
	}
}

func (s *Socket) resume() {
	if s.loop.Watch(&s.watch, loop.Readable) != nil {
		s.loop.After(&s.timer, rest, s.resume)
	}
}

// Close closes the socket.
func (s *Socket) Close() {
	s.loop.Stop(&s.timer)
	s.loop.Unwatch(&s.watch)
	sys.Close(s.watch.FD)
}

// FD returns the socket's descriptor.
func (s *Socket) FD() int { return s.watch.FD }
