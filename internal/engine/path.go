package engine

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A detour is a dial's attempt to move from the network to shared memory.
type detour struct {
	near       string // the name that the listener has suggested
	farLocal   string // our end of the connection on which it did
	passedOver string // why the network is used after all
}

// A Path describes the connection to a peer.
type Path struct {
	Provider   string
	Libfabric  bool
	Encrypted  bool
	PassedOver string
}

// Path describes the open connection to a handle's peer.
func (e *Endpoint) Path(addr Addr) (path Path, err error) {
	if !e.enabled.Load() {
		return path, errNotEnabled
	}
	e.w.lock()
	defer e.w.unlock()
	p := e.only
	if !e.cfg.Connected {
		if p, err = e.peerAt(addr); err != nil {
			return path, err
		}
	}
	c := p.conn
	if c == nil || c.state != open {
		return path, errno.NotConnected
	}
	return c.path(), nil
}

func (c *conn) path() Path {
	return Path{c.traits.Name, c.compat != nil, c.traits.Encrypted, c.passedOver}
}

// host returns what a Hello says of this host, which is zero without a choice of paths.
func (w *worker) host() uint16 {
	if t, ok := w.transport.(transport.Chooser); ok {
		return t.Host()
	}
	return 0
}

// suggestion returns the name to send the caller of request to, if any.
func (l *lobby) suggestion(request *wire.Hello) string {
	if near, ok := l.listener.(transport.NearListener); ok && request.Host == l.w.host() {
		return near.Near()
	}
	return ""
}

// goNear takes up the listener's suggestion, if one was asked for.
func (c *conn) goNear(name string) error {
	if !c.asksNear() || name == "" {
		return errno.Protocol.With("a suggestion that was not asked for")
	}
	c.farLocal, _ = c.link.Names()
	c.near = name
	c.dropLink()
	c.touch()
	return nil
}

// goFar gives up on the suggestion.
func (c *conn) goFar(why error) {
	c.near, c.passedOver = "", "shared memory could not be reached: "+why.Error()
	c.dropLink()
	c.touch()
}

func (c *conn) asksNear() bool {
	return c.near == "" && c.passedOver == "" && c.w.host() != 0 && !c.traits.Encrypted
}

// explainPath notes why c is not on shared memory, given the peer's Hello.
func (c *conn) explainPath(h *wire.Hello) {
	var why string
	switch host := c.w.host(); {
	case host != 0 && c.traits.Encrypted:
		why = "TLS is in use, which shared memory does not have"
	case host == 0 || c.socket() == nil:
	case h.Version == 0:
		why = "the peer is C libfabric"
	case h.Host != 0 && h.Host != host:
		why = "the peer is on another host"
	case h.Step == wire.Accept:
		why = "the peer does not offer shared memory"
	case h.Host == 0:
		why = "the peer did not ask for shared memory, or could not reach it"
	default:
		why = "this endpoint could not listen on shared memory"
	}
	c.passedOver = cmp.Or(c.passedOver, why)
}
