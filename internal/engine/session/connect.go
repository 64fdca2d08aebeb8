package session

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// MaxConnData bounds what a request, accept or reject can carry.
const MaxConnData = wire.MaxPrivate

// CheckConnData fails for more than [MaxConnData].
func CheckConnData(data []byte) error {
	if len(data) > MaxConnData {
		return errno.Invalid.With(fmt.Sprintf("%d bytes of connection data, and the limit is %d", len(data), MaxConnData))
	}
	return nil
}

// Connect gives a MSG endpoint its one connection, by a request to name.
func (s *Set) Connect(name string, data []byte) error {
	if err := s.checkUnconnected(); err != nil {
		return err
	}
	c := s.newConn(dialing, name)
	c.join(s.only)
	s.only.setConn(c)
	s.only.name = name
	s.home.Origin, c.private = s.Name, slices.Clone(data)
	if err := c.dial(); err != nil {
		if code := errno.Of(err); code != errno.ConnRefused && code != errno.Unreachable {
			// The fault is ours, and the caller may mend it and try again.
			s.w.Loop.Stop(&c.timer)
			c.retire()
			s.only.setConn(nil)
			s.only.name = ""
			return err
		}
		c.End(err)
	} else if local, _ := c.Link.Conn.Names(); local != "" {
		s.Name = local
	}
	return nil
}

// Accept makes a MSG endpoint the other end of r.
func (s *Set) Accept(r *ConnRequest, data []byte) error {
	if err := s.checkUnconnected(); err != nil {
		return err
	}
	if !r.owner.cfg.Guard.Covers(s.cfg.Guard) {
		return errno.Access.With("the passive endpoint does not check the key or TLS that this endpoint has")
	}
	link := r.take()
	if link == nil {
		return errAnswered
	}
	s.Name, s.only.name = r.Local, r.Remote
	s.inheritRails(&r.owner.cfg, link)
	c, err := s.adopt(link, r.hello, r.Remote)
	if err == nil {
		c.join(s.only)
		s.only.setConn(c)
		c.say(s.acceptance(r.hello, data))
		s.connected(c, nil)
	}
	return err
}

func (s *Set) checkUnconnected() error {
	switch {
	case s.phase != Running:
		return ErrShutDown
	case s.only.conn != nil || s.ended != nil:
		return errno.BadState.With("the endpoint has been connected before")
	}
	return nil
}

func (s *Set) connected(c *Conn, data []byte) {
	dialed := c.state == dialing
	c.start()
	c.beginVisit()
	if c.private = nil; c.upgrade.Name != "" {
		s.Name = c.upgrade.FarLocal
	} else if dialed {
		s.Name, s.only.name = c.Link.Conn.Names()
	}
	s.Notify(Event{Kind: Connected, Name: s.only.name, Data: data})
}

// disconnected handles the end of the connection, which was in the given state.
func (s *Set) disconnected(was connState, err error) {
	s.only.setConn(nil)
	s.ended = err
	// What a peer sent on its other connections before it closed them all comes first.
	if was != open || s.phase != Running || !s.w.Loop.Post(func() { s.reportEnd(was, err) }) {
		s.reportEnd(was, err)
	}
}

func (s *Set) reportEnd(was connState, err error) {
	s.failDirected(s.only, err)
	event := Event{Kind: Disconnected, Name: s.only.name, Err: err}
	switch {
	case s.phase == Closing:
		return
	case was != open:
		event.Kind = Failed
		if r, ok := errors.AsType[*rejection](err); ok {
			event.Data = r.data
		}
	case errors.Is(err, errno.Shutdown):
		event.Err = nil
	}
	s.Notify(event)
}

func (s *Set) notConnected() error {
	if s.ended != nil {
		return errno.NotConnected.Wrap(s.ended)
	}
	return errno.NotConnected
}
