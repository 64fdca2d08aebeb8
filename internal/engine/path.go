package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A detour is a dial's attempts to move from the network to a faster way.
type detour struct {
	near       string // the name that the listener has suggested
	way        transport.Way
	farLocal   string                 // our end of the connection on which it did
	farSeen    string                 // that end as the listener saw it
	passedOver [transport.Ways]string // why each is not used after all
}

var wayNames = [transport.Ways]string{transport.Memory: "shared memory", transport.RDMA: "RDMA"}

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
	reasons := slices.Compact(slices.DeleteFunc(slices.Clone(c.passedOver[:]), func(s string) bool { return s == "" }))
	return Path{c.traits.Name, c.compat != nil, c.traits.Encrypted, strings.Join(reasons, "; ")}
}

// choices returns what an endpoint with cfg has on w besides the network.
func (w *worker) choices(cfg *Config) (choices transport.Choices) {
	if t, ok := w.transport.(transport.Chooser); ok {
		choices = t.Choices().For(&cfg.Transport)
	}
	return choices
}

func (e *Endpoint) choices() transport.Choices { return e.w.choices(&e.cfg) }

// suggestion returns the refusal that sends the caller of request a faster way, or nil.
// It says where the call came from, which shared memory cannot show.
func (l *lobby) suggestion(link transport.Conn, request *wire.Hello) *wire.Hello {
	listener, ok := l.listener.(transport.NearListener)
	if !ok {
		return nil
	}
	if name := listener.Near(transport.Memory); name != "" && request.Host == l.w.choices(l.cfg).Host {
		_, remote := link.Names()
		return request.Refusal(wire.Nearer, []byte(name+" "+remote))
	}
	if name := listener.Near(transport.RDMA); name != "" && request.RDMA {
		return request.Refusal(wire.Faster, []byte(name))
	}
	return nil
}

// goNear takes up the listener's suggestion, if it was asked for.
func (c *conn) goNear(way transport.Way, suggestion string) error {
	name, seen, _ := strings.Cut(suggestion, " ")
	if !c.asks(way) || name == "" {
		return errno.Protocol.With("a suggestion that was not asked for")
	}
	c.farLocal, _ = c.link.Names()
	c.near, c.way, c.farSeen = name, way, seen
	c.dropLink()
	c.touch()
	return nil
}

func (c *conn) dialNear() {
	chooser, _ := c.w.transport.(transport.Chooser)
	cfg := &c.ep.cfg
	link, err := cfg.Guard.Dial(c.w.loop, c.name, c, func(h transport.Handler) (transport.Conn, error) {
		return chooser.DialNear(c.way, c.near, c.farSeen, &cfg.Transport, h)
	})
	if c.w.armed = false; err != nil {
		c.goFar(err)
	} else {
		c.setLink(link)
	}
}

// goFar gives up on the suggestion.
func (c *conn) goFar(why error) {
	c.near, c.passedOver[c.way] = "", wayNames[c.way]+" could not be reached: "+why.Error()
	if c.way == transport.RDMA {
		c.ep.cfg.Log.Warn("falling back to tcp", "peer", c.name, "error", why)
	}
	c.dropLink()
	c.touch()
}

// asks reports whether c's request is to ask for a way.
func (c *conn) asks(way transport.Way) bool {
	return c.near == "" && c.passedOver[way] == "" && c.ep.choices().Has(way)
}

// explainPath notes why c is on no faster way, given the peer's Hello.
func (c *conn) explainPath(h *wire.Hello) {
	var why [transport.Ways]string
	switch choices := c.ep.choices(); {
	case choices == transport.Choices{}, c.lender != nil:
	case h.Version == 0:
		why[0] = "the peer is C libfabric"
	case c.device != nil:
		why[transport.Memory] = "the peer is on another host, or its shared memory could not be reached"
	default:
		why[transport.Memory], why[transport.RDMA] = whyNotMemory(choices.Host, h), whyNotRDMA(choices, h)
	}
	for way := range why {
		c.passedOver[way] = cmp.Or(c.passedOver[way], why[way])
	}
}

func whyNotMemory(host uint16, h *wire.Hello) string {
	switch {
	case host == 0:
		return ""
	case h.Host != 0 && h.Host != host:
		return "the peer is on another host"
	case h.Step == wire.Accept:
		return "the peer does not offer shared memory"
	case h.Host == 0:
		return "the peer did not ask for shared memory, or could not reach it"
	}
	return "this endpoint could not listen on shared memory"
}

func whyNotRDMA(choices transport.Choices, h *wire.Hello) string {
	switch {
	case !choices.RDMA:
		return choices.NoRDMA
	case h.Step == wire.Accept:
		return "the peer does not offer RDMA"
	case !h.RDMA:
		return "the peer did not ask for RDMA, or could not reach it"
	}
	return "this endpoint is at no address of an RDMA device"
}
