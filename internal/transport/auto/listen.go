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

var legOf = [transport.Ways]int{transport.Memory: near, transport.RDMA: device}

type listener struct {
	transport.Listener
	t      *Transport
	faster [transport.Ways]transport.Listener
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
	names := [transport.Ways]string{transport.Memory: nearPrefix + rand.Text(), transport.RDMA: net.JoinHostPort(host, "0")}
	l := &listener{Listener: first, t: t}
	for way, name := range names {
		if !t.choices.For(cfg).Has(transport.Way(way)) {
			continue
		}
		if bound, err := t.leg(legOf[way]).Bind(name, cfg); err == nil {
			l.faster[way] = bound
		}
	}
	return l, nil
}

// Near implements [transport.NearListener].
func (l *listener) Near(way transport.Way) string {
	if l.faster[way] == nil {
		return ""
	}
	return strings.TrimPrefix(l.faster[way].Name(), nearPrefix)
}

func (l *listener) Listen(accept func(transport.Conn) transport.Handler) error {
	err := l.Listener.Listen(accept)
	for way, faster := range l.faster {
		if faster != nil && err == nil {
			err = faster.Listen(func(c transport.Conn) transport.Handler {
				l.t.use(legOf[way])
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
