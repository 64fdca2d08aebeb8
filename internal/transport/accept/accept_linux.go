//go:build !portable

package accept

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
)

const (
	backlog = 4096
	batch   = 32
	// rest is how long to leave a socket alone that cannot be served, as when
	// descriptors have run out. It stays readable, so asking again would spin.
	rest = 50 * time.Millisecond
)

// A Socket is a bound stream socket.
type Socket struct {
	loop  *loop.Loop
	watch loop.Watch
	timer loop.Timer
	take  func(fd int, from unix.Sockaddr)
}

// New takes ownership of the non-blocking socket fd.
func New(l *loop.Loop, fd int) *Socket {
	s := &Socket{loop: l}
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
	for range batch {
		fd, from, err := unix.Accept4(s.watch.FD, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch {
		case err == nil:
			s.take(fd, from)
		case errors.Is(err, unix.EAGAIN):
			return
		case !errors.Is(err, unix.ECONNABORTED):
			s.loop.Unwatch(&s.watch)
			s.loop.After(&s.timer, rest, s.resume)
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
