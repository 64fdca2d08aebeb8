//go:build !portable

package tcp

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// unread returns a connection whose peer reads nothing.
func unread(t *testing.T) *conn {
	listener := expect.Value(net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	l := expect.Value(loop.New(nil))(t)
	at := listener.Addr().(*net.TCPAddr)
	c := newConn(&Transport{loop: l}, expect.Value(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))(t))
	t.Cleanup(func() {
		c.Close()
		l.Close()
		_ = listener.Close()
	})
	expect.OK(t, unix.Connect(c.watch.FD, &unix.SockaddrInet4{Addr: [4]byte(at.IP.To4()), Port: at.Port}))
	return c
}

func TestNothingStaysCorkedUnlessMoreIsToFollow(t *testing.T) {
	gather := func(c *conn, size int, more bool) (short bool) {
		var body buffer.Vector
		body.Set(make([]byte, size), nil)
		_, short = c.Gather([]byte("head"), &body, 0, size, more)
		return short
	}
	for name, end := range map[string]func(*conn){
		"a push":         (*conn).Push,
		"a write":        func(c *conn) { c.Write([]byte("head"), nil) },
		"the last write": func(c *conn) { gather(c, 100, false) },
		"a short write": func(c *conn) {
			for range 1000 {
				if gather(c, 1<<20, true) {
					return
				}
			}
		},
	} {
		c := unread(t)
		isCorked := func() bool {
			return expect.Value(unix.GetsockoptInt(c.watch.FD, unix.IPPROTO_TCP, unix.TCP_CORK))(t) != 0
		}
		if gather(c, 100, true); !isCorked() {
			t.Errorf("not corked before %s", name)
		}
		if end(c); isCorked() {
			t.Errorf("still corked after %s", name)
		}
	}
}
