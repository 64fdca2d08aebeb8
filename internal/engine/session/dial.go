package session

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// maxRetries bounds the dials after the first. With the wait doubling from a
// millisecond, they take two seconds.
const maxRetries = 11

var (
	errNoTicket  = errno.Access.With("the listener did not show the ticket that its address was inserted with")
	errRestarted = errno.ConnReset.With("another endpoint has taken the peer's address")
)

// dialTo gives p, which has no connection, one that is yet to be dialed.
func (s *Set) dialTo(p *Peer) *Conn {
	c := s.newConn(dialing, p.name)
	if p.isResting && (p.addr == 0 || p.name == p.SeenAs && !p.Listens) {
		c.name = p.callback
	}
	c.join(p)
	p.setConn(c)
	c.ticket, c.leaving = s.ticketOf(p), s.phase != Running
	if limit := s.cfg.MaxPeers; limit > 0 && s.room.Links() > limit {
		c.awaitRoom(false, s.errFull())
	}
	c.Schedule()
	return c
}

// awaitRoom holds the dial c back, and fails it with err if no room can be made.
func (c *Conn) awaitRoom(short bool, err error) {
	c.set.room.Hold(&c.seat, short, func(hasRoom bool) {
		if hasRoom {
			c.Schedule()
		} else {
			c.End(err)
		}
	})
}

func (s *Set) errFull() error {
	return errno.Busy.With(fmt.Sprintf("the endpoint has its limit of %d peers, and none of their connections can be closed", s.cfg.MaxPeers))
}

// lacksRoom reports whether a dial has failed only for want of room, at either end.
func lacksRoom(err error) bool {
	refusal, _ := errors.AsType[*rejection](err)
	return errors.Is(err, errno.Busy) || errno.Of(err) == errno.TooManyFiles || refusal != nil && refusal.reason == wire.Overload
}

// introduce returns the private data for a new attempt at c.
func (c *Conn) introduce() []byte {
	s := c.set
	local, _ := c.Link.Conn.Names()
	if c.upgrade.Name != "" && c.upgrade.Way == transport.Memory {
		local = c.upgrade.FarLocal
	}
	source, _ := netip.ParseAddrPort(local)
	card := s.card()
	c.nonce, card.Source = random.Uint64(), netip.AddrPortFrom(source.Addr().WithZone(""), source.Port())
	card.Nonce, card.Stale, card.Context, card.Name = c.nonce, c.stale, s.context, s.Name[:min(len(s.Name), wire.MaxName)]
	card.Proof, card.Listens = c.ticket.Prove(false, c.nonce), s.home.PortAt(card.Source.Addr())
	if s.cfg.DialOnly {
		// C tells its callers apart by this port.
		card.Features, card.Port = wire.CardFirewall, source.Port()
	} else {
		card.Open = s.cfg.Ticket == wire.Ticket{} && s.cfg.Guard.Answers()
	}
	return card.Bytes()
}

// unanswered handles a link that closed during the dial. An RDM peer may close
// it because its own dial is to win.
func (c *Conn) unanswered(err error) {
	if c.upgrade.Name != "" {
		c.goFar(err)
		return
	}
	if errno.Of(err) == errno.TooManyFiles && !c.set.cfg.Connected && c.set.room.MayFree(true) {
		c.dropLink()
		c.awaitRoom(true, err)
		return
	}
	if errors.Is(err, io.EOF) || errno.Of(err) == errno.ConnReset {
		switch err = errno.ConnRefused.With("the listener hung up"); {
		case c.Link.IsShared():
			err = fmt.Errorf("%w, as one with version 1 of Weft's protocol does; this endpoint has version %d", err, wire.Version)
		case c.set.cfg.Guard != nil && !c.hasAsked:
			err = fmt.Errorf("%w on TLS, as C libfabric and version 1 of Weft's protocol do; this endpoint has version %d", err, wire.Version)
		}
		if !c.set.cfg.Connected {
			err = c.tryAgain(err)
		}
	} else if c.crossed() {
		err = c.tryAgain(err)
	}
	if err != nil {
		c.End(err)
	}
}

// requested reports whether the listener may have accepted the dial c.
func (c *Conn) requested() bool { return c.hasAsked && c.Link.Queued() == 0 }

// crossed reports whether the peer's own dial waits only for its Confirm to be read.
func (c *Conn) crossed() bool {
	for other := range c.set.conns.All {
		if other.state == provisional && (other.name == c.name || other.IsAt(c.name)) {
			return true
		}
	}
	return false
}

// tryAgain dials again shortly, unless the peer's own dial arrives first.
// It returns err if it has tried enough.
func (c *Conn) tryAgain(err error) error {
	if c.leaving && !c.handler.HasUnbegun() || c.Peer.conn != c {
		return errno.Shutdown
	}
	if c.retries == maxRetries {
		return err
	}
	c.dropLink()
	c.w.Loop.After(&c.retry, time.Millisecond<<c.retries, c.Schedule)
	c.retries++
	return nil
}

// checkListener fails if h is from an endpoint that c must not lead to.
func (c *Conn) checkListener(h *wire.Hello) error {
	switch p := c.Peer; {
	case !AnswersWith(h, c.ticket, c.nonce):
		return errNoTicket
	case p.isResting && (p.addr == 0 || c.name != p.name) && p.identity.id != h.ID:
		return errRestarted // only an inserted address stands for whoever listens there
	}
	return nil
}

// rejected handles an RDM listener's refusal.
func (c *Conn) rejected(h *wire.Hello) error {
	s, refusal := c.set, &rejection{reason: h.Reason}
	known := identity{id: h.ID}
	card, err := wire.ParseCard(h)
	if h.Version != 0 && (h.Reason != wire.Duplicate || err != nil) {
		return refusal
	}
	if err := c.checkListener(h); err != nil {
		return err
	}
	if h.Version == 0 {
		_, known.name = c.Link.Conn.Names()
	} else {
		c.stale = card.Nonce
		for other := range s.conns.All {
			if other.nonce == card.Nonce {
				c.stale = 0
			}
		}
	}
	if winner := s.byIdentity[known]; winner != nil && c.stale == 0 && !winner.Link.Ended {
		c.yield(winner)
		return nil
	}
	return c.tryAgain(refusal)
}

// accepted handles an RDM listener's acceptance.
func (c *Conn) accepted(h *wire.Hello) error {
	s := c.set
	card, err := wire.ParseCard(h)
	if err = cmp.Or(err, c.checkListener(h)); err != nil {
		return err
	}
	c.identity, c.pid = identity{id: h.ID}, card.PID
	if h.Version == 0 {
		_, c.identity.name = c.Link.Conn.Names()
	} else if h.ID <= s.id {
		if winner := s.byIdentity[c.identity]; winner != nil && winner.Link.Ended {
			return c.tryAgain(errUnfinished) // it has said Bye, and takes no more sends
		} else if winner != nil {
			c.yield(winner)
			return nil
		}
		if c.identity == c.heir {
			return errno.Shutdown // the winner has come and gone
		}
		c.Emit(&wire.Frame{Kind: wire.Confirm})
	}
	s.establish(c)
	return nil
}

// yield ends the dial c, and hands its sends to a connection to the same endpoint.
func (c *Conn) yield(winner *Conn) {
	c.handOver(winner)
	c.set.merge(c.Peer, winner.Peer)
	c.Peer.setConn(winner)
	c.End(errno.Shutdown)
}

func (c *Conn) handOver(winner *Conn) {
	c.handler.HandOver(winner.handler)
	winner.Schedule()
	winner.Watch()
}
