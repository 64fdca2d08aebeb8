//go:build !portable

package shm

import (
	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
)

// A spare is a descriptor held back for passing a segment. A new connection then needs
// only the one that closing an idle connection frees.
type spare struct {
	wanted, held bool
	fd           int
}

func (s *spare) hold() {
	if s.wanted && !s.held {
		var err error
		s.fd, err = unix.Eventfd(0, unix.EFD_CLOEXEC)
		s.held = err == nil
	}
}

func (s *spare) release() {
	if s.held {
		s.held = false
		sys.Close(s.fd)
	}
}
