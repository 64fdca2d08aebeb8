package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// An Upgrade is a dial's attempts to move from the network to a faster way.
type Upgrade struct {
	Name     string // what the listener has suggested, while that is tried or in use
	Way      transport.Way
	FarLocal string // our end of the connection on which it did
	FarSeen  string // that end as the listener saw it

	passedOver [transport.Ways]string // why each is not used after all
}

var wayNames = [transport.Ways]string{transport.Memory: "shared memory", transport.RDMA: "RDMA"}

// Asks reports whether a request is to ask for a way.
func (u *Upgrade) Asks(way transport.Way, ours transport.Choices) bool {
	return u.Name == "" && u.passedOver[way] == "" && ours.Has(way)
}

// Follow takes up the suggestion in a refusal that has come on link, if it was asked for.
func (u *Upgrade) Follow(refusal *wire.Hello, link transport.Conn, ours transport.Choices) error {
	way := transport.Memory
	if refusal.Reason == wire.Faster {
		way = transport.RDMA
	}
	name, seen, _ := strings.Cut(string(refusal.Private), " ")
	if !u.Asks(way, ours) || name == "" {
		return errno.Protocol.With("a suggestion that was not asked for")
	}
	u.FarLocal, _ = link.Names()
	u.Name, u.Way, u.FarSeen = name, way, seen
	return nil
}

// GiveUp returns to the network.
func (u *Upgrade) GiveUp(why error) {
	u.Name, u.passedOver[u.Way] = "", wayNames[u.Way]+" could not be reached: "+why.Error()
}

// Explain notes why a connection that is not on shared memory is on no faster way, given the peer's Hello.
func (u *Upgrade) Explain(ours transport.Choices, h *wire.Hello, onRDMA bool) {
	var why [transport.Ways]string
	switch {
	case ours == transport.Choices{}:
	case h.Version == 0:
		why[0] = "the peer is C libfabric"
	case onRDMA:
		why[transport.Memory] = "the peer is on another host, or its shared memory could not be reached"
	default:
		why[transport.Memory], why[transport.RDMA] = whyNotMemory(ours.Host, h), whyNotRDMA(ours, h)
	}
	for way := range why {
		u.passedOver[way] = cmp.Or(u.passedOver[way], why[way])
	}
}

// PassedOver returns the reasons that have been noted.
func (u *Upgrade) PassedOver() string {
	return strings.Join(slices.Compact(slices.DeleteFunc(slices.Clone(u.passedOver[:]), func(s string) bool { return s == "" })), "; ")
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

func (s *Set) choices() transport.Choices {
	return transport.ChoicesOf(s.w.Transport, &s.cfg.Transport)
}

// PassedOver says why c is on no faster way.
func (c *Conn) PassedOver() string { return c.upgrade.PassedOver() }

// goNear takes up the suggestion in a listener's refusal.
func (c *Conn) goNear(refusal *wire.Hello) error {
	err := c.upgrade.Follow(refusal, c.Link.Conn, c.set.choices())
	if err == nil {
		c.dropLink()
		c.Schedule()
	}
	return err
}

func (c *Conn) dialNear() {
	chooser, _ := c.w.Transport.(transport.Chooser)
	cfg, u := c.set.cfg, &c.upgrade
	var handler transport.Handler = c.handler
	if u.Way != transport.Memory {
		handler = c.relayed()
	}
	link, err := cfg.Guard.Dial(c.w.Loop, c.name, handler, func(h transport.Handler) (transport.Conn, error) {
		return chooser.DialNear(u.Way, u.Name, u.FarSeen, &cfg.Transport, h)
	})
	if c.w.Rearm(); err != nil {
		c.goFar(err)
	} else {
		c.attach(link)
	}
}

// goFar gives up on the suggestion.
func (c *Conn) goFar(why error) {
	if c.upgrade.GiveUp(why); c.upgrade.Way == transport.RDMA {
		c.set.cfg.Log.Warn("falling back to tcp", "peer", c.name, "error", why)
	}
	c.dropLink()
	c.Schedule()
}
