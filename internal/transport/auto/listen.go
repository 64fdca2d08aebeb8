package auto

import (
	"crypto/rand"
	"net"
	"strings"

	"github.com/weft-fabric/weft/internal/transport"
)

// nearPrefix starts the shm names of this package. No address can, so a listener
// cannot send its callers on to some other endpoint.
const nearPrefix = ".auto-"

type listener struct {
	transport.Listener
	t      *Transport
	faster [legs]transport.Listener
}

// Bind implements [transport.Transport]. The listener goes without a faster way that
// cannot be set up, and without RDMA if it has secrets to keep.
func (t *Transport) Bind(name string, cfg *transport.Config) (transport.Listener, error) {
	first, err := t.leg(far).Bind(name, cfg)
	if err != nil {
		return nil, err
	}
	// It is on no device that its address would not have put it on.
	host, _, _ := net.SplitHostPort(name)
	l, choices := &listener{Listener: first, t: t}, transport.ChoicesOf(t, cfg)
	bind := func(way transport.Way, leg int, name string) {
		if choices.Has(way) && t.legs[leg].open != nil {
			if bound, err := t.leg(leg).Bind(name, cfg); err == nil {
				l.faster[leg] = bound
			}
		}
	}
	bind(transport.Memory, near, nearPrefix+rand.Text())
	bind(transport.RDMA, device, net.JoinHostPort(host, "0"))
	bind(transport.RDMA, fabric, net.JoinHostPort(host, "0"))
	return l, nil
}

// Near implements [transport.NearListener].
func (l *listener) Near(way transport.Way) string {
	switch {
	case way == transport.RDMA:
		return l.rdmaNames()
	case l.faster[near] == nil:
		return ""
	}
	return strings.TrimPrefix(l.faster[near].Name(), nearPrefix)
}

func (l *listener) Listen(accept func(transport.Conn) transport.Handler) error {
	err := l.Listener.Listen(accept)
	for leg, faster := range l.faster {
		if faster != nil && err == nil {
			err = faster.Listen(func(c transport.Conn) transport.Handler {
				l.t.use(leg)
				return accept(c)
			})
		}
	}
	return err
}

func (l *listener) Close() {
	l.Listener.Close()
	for _, faster := range l.faster {
		if faster != nil {
			faster.Close()
		}
	}
}
