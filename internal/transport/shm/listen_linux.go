//go:build !portable

package shm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/accept"
)

const maxName = 64

// validName keeps a name that a peer has suggested from reaching outside the directory.
func validName(name string) bool {
	return name != "" && len(name) <= maxName && !strings.ContainsAny(name, "/\x00")
}

func freshName() string { return fmt.Sprintf("%d-%012x", os.Getpid(), random.Uint64()>>16) }

// isRandom reports whether name is one of freshName's, or of package auto's.
func isRandom(name string) bool {
	pid, rest, _ := strings.Cut(name, "-")
	return pid == ".auto" || pid != "" && strings.Trim(pid, "0123456789") == "" && len(rest) == 12 && strings.Trim(rest, "0123456789abcdef") == ""
}

// socket opens one that keeps message boundaries, so the preamble arrives whole.
func socket() (int, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	return fd, os.NewSyscallError("socket", err)
}

// withSockaddr calls use with the socket address of a name.
func withSockaddr(dir, name string, use func(unix.Sockaddr) error) error {
	if dir == "" {
		return use(&unix.SockaddrUnix{Name: "@weft/" + name})
	}
	path := filepath.Join(dir, name+".sock")
	if len(path) >= len(unix.RawSockaddrUnix{}.Path) {
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer sys.Close(fd)
		path = fmt.Sprintf("/proc/self/fd/%d/%s.sock", fd, name)
	}
	return use(&unix.SockaddrUnix{Name: path})
}

type listener struct {
	t      *Transport
	name   string
	users  []int
	socket *accept.Socket
	claim  *claim // nil in the abstract namespace, where names die with their owner
}

// Bind implements [transport.Transport].
func (t *Transport) Bind(name string, cfg *transport.Config) (transport.Listener, error) {
	if name == "" {
		name = freshName()
	}
	fd, err := socket()
	if err != nil {
		return nil, err
	}
	l := &listener{t: t, name: name, users: cfg.Users, socket: accept.New(t.loop, fd, cfg.Starved)}
	if cfg.Dir != "" {
		sweep(cfg.Dir)
		l.claim, err = claimName(filepath.Join(cfg.Dir, name))
	}
	if err == nil {
		err = os.NewSyscallError("bind", withSockaddr(cfg.Dir, name, func(sa unix.Sockaddr) error { return unix.Bind(fd, sa) }))
	}
	if err == nil && cfg.Dir != "" && len(cfg.Users) > 0 {
		// Connecting takes the right to write. Who is let in is decided afterwards.
		err = os.Chmod(filepath.Join(cfg.Dir, name+".sock"), 0o777)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	t.spare.wanted = t.spare.wanted || cfg.Starved != nil
	t.spare.hold()
	return l, nil
}

func (l *listener) Name() string   { return l.name }
func (l *listener) Origin() string { return l.name }

func (l *listener) Listen(handler func(transport.Conn) transport.Handler) error {
	return l.socket.Listen(func(fd int, _ unix.Sockaddr) {
		c := newConn(l.t, fd)
		if l.t.loop.Watch(&c.watch, loop.Readable) != nil {
			sys.Close(fd)
			return
		}
		c.local = l.name
		c.h = handler(c)
		if err := c.identify(l.users); err != nil {
			c.h.Closed(err)
		}
	})
}

func (l *listener) Close() {
	l.socket.Close()
	if l.claim != nil {
		l.claim.release()
	}
}
