//go:build !portable

package shm

import (
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// preamble goes with the segment's descriptor, followed by the dialer's name.
// Its last byte is the version of the layout.
const preamble = "WEFTSHM\x01"

// redial is the wait before trying a listener again whose backlog was full.
const redial = 5 * time.Millisecond

// Dial implements [transport.Transport].
func (t *Transport) Dial(name, local string, cfg *transport.Config, h transport.Handler) (transport.Conn, error) {
	fd, err := socket()
	if err != nil {
		return nil, err
	}
	if local == "" {
		local = freshName()
	}
	c := newConn(t, fd)
	c.h, c.local, c.remote = h, local, name
	if err := c.connect(cfg.Dir); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) connect(dir string) error {
	err := withSockaddr(dir, c.remote, func(sa unix.Sockaddr) error { return unix.Connect(c.watch.FD, sa) })
	switch {
	case errors.Is(err, unix.EAGAIN):
		c.t.loop.After(&c.timer, redial, func() {
			if err := c.connect(dir); err != nil {
				c.h.Closed(err)
			}
		})
		return nil
	case errors.Is(err, unix.ENOENT):
		return errno.ConnRefused.With("no such name in " + dir)
	case err != nil:
		return os.NewSyscallError("connect", err)
	}
	if err := c.identify(); err != nil {
		return err
	}
	if err := c.sendSegment(); err != nil {
		return err
	}
	c.t.loop.Post(func() {
		if c.t != nil {
			c.h.Writable()
		}
	})
	return c.t.loop.Watch(&c.watch, loop.Readable)
}

// identify learns the peer's process, which must be of our own user.
func (c *conn) identify() error {
	cred, err := unix.GetsockoptUcred(c.watch.FD, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return os.NewSyscallError("getsockopt", err)
	}
	if int(cred.Uid) != os.Geteuid() {
		return errno.Access.With("the peer belongs to another user")
	}
	c.pid = int(cred.Pid)
	return nil
}

func (c *conn) sendSegment() error {
	fd, err := createSegment()
	if err != nil {
		return err
	}
	defer sys.Close(fd)
	mem, err := mapSegment(fd)
	if err != nil {
		return err
	}
	c.start(mem, 0)
	err = unix.Sendmsg(c.watch.FD, []byte(preamble+c.local), unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL)
	return os.NewSyscallError("sendmsg", err)
}

func (c *conn) receiveSegment() {
	var text [len(preamble) + maxName]byte
	control := make([]byte, unix.CmsgSpace(4))
	n, controlLen, flags, _, err := unix.Recvmsg(c.watch.FD, text[:], control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if errors.Is(err, unix.EAGAIN) {
		return
	}
	if err != nil {
		c.h.Closed(os.NewSyscallError("recvmsg", err))
		return
	}
	var fds []int
	if messages, err := unix.ParseSocketControlMessage(control[:controlLen]); err == nil && len(messages) > 0 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	for _, fd := range fds {
		defer sys.Close(fd)
	}
	name, ok := strings.CutPrefix(string(text[:n]), preamble)
	switch {
	case ok && len(fds) == 0 && flags&unix.MSG_CTRUNC != 0:
		c.h.Closed(errno.TooManyFiles)
	case !ok || len(fds) != 1:
		c.h.Closed(errno.Protocol.With("the caller passed no shared memory of this version"))
	default:
		mem, err := mapSegment(fds[0])
		if err != nil {
			c.h.Closed(err)
			return
		}
		c.remote = name
		c.start(mem, 1)
	}
}
