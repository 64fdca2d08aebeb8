package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

// callerTimeout is how long a caller may take when there is no peer timeout.
const callerTimeout = 30 * time.Second

// A lobby is a listener, and the connections whose requests are still to come.
// When it is full the oldest makes way, so silent ones cannot keep a real one out.
type lobby struct {
	w        *worker
	listener transport.Listener
	home     home
	timeout  time.Duration
	cfg      *Config
	admit    func(transport.Conn, *wire.Hello) // takes over a detached connection
	callers  list.List[caller]
	count    int
	refusals uint64
	closed   bool
}

// A caller is the handler of a connection in the lobby.
type caller struct {
	lobby  *lobby
	link   transport.Conn
	node   list.Node[caller]
	timer  loop.Timer
	looks  int
	reader wire.HelloReader
	hello  *wire.Hello // its request, once that is whole
}

func newLobby(w *worker, name string, cfg *Config) (*lobby, error) {
	listener, err := w.transport.Bind(name, &cfg.Transport)
	if err != nil {
		return nil, err
	}
	return &lobby{w: w, listener: listener, home: homeOf(listener, name), timeout: cmp.Or(cfg.PeerTimeout, callerTimeout), cfg: new(*cfg)}, nil
}

// openLobby returns a lobby that is listening. Without admit, its callers wait for admitTo.
func openLobby(w *worker, name string, cfg *Config, admit func(transport.Conn, *wire.Hello)) (*lobby, error) {
	l, err := newLobby(w, name, cfg)
	if err != nil {
		return nil, err
	}
	if err := l.open(admit); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *lobby) admitTo(admit func(transport.Conn, *wire.Hello)) {
	l.admit = admit
	for c := range l.callers.All {
		if c.hello != nil {
			l.w.loop.Post(c.proceed)
		}
	}
}

func (l *lobby) open(admit func(transport.Conn, *wire.Hello)) error {
	l.admit = admit
	return l.listener.Listen(func(link transport.Conn) transport.Handler { return l.cfg.Guard.Accept(l.w.loop, link, l.take) })
}

func (l *lobby) take(link transport.Conn) transport.Handler {
	if l.count > 0 && l.count == l.cfg.MaxHandshakes {
		l.callers.First().Closed(errno.Busy.With("too many callers"))
	}
	c := &caller{lobby: l, link: link}
	l.callers.Push(&c.node, c)
	l.count++
	c.check()
	return c
}

func (l *lobby) close() {
	if l.closed {
		return
	}
	l.closed = true
	l.listener.Close()
	for c := range l.callers.All {
		c.leave()
		c.link.Close()
	}
}

// check drops c once its time is up. That is counted in checks, as for a
// connection, so time that this process spent stopped counts as one at most.
func (c *caller) check() {
	if c.looks++; c.looks > checks {
		c.Closed(errno.TimedOut)
	} else {
		c.lobby.w.loop.After(&c.timer, c.lobby.timeout/checks, c.check)
	}
}

// leave reports false if c has left already.
func (c *caller) leave() bool {
	l := c.lobby
	if !l.callers.Has(&c.node) {
		return false
	}
	l.callers.Remove(&c.node)
	l.count--
	l.w.loop.Stop(&c.timer)
	return true
}

func (c *caller) Receive(b []byte) {
	if c.hello == nil && !c.reader.Begun() && len(b) > 0 && secure.BeginsHandshake(b[0]) {
		c.refuse(&wire.Hello{Version: wire.Version}, wire.Unguarded, errno.Access.With("the caller has an authorization key or TLS, and this endpoint neither"))
		return
	}
	hello, rest, err := c.reader.Read(b)
	switch {
	case err != nil:
		c.Closed(err)
	case c.hello != nil || len(rest) > 0:
		c.Closed(errno.Protocol.With("more than one message at a time"))
	case hello == nil:
	case hello.CheckVersion() != nil:
		c.refuse(hello, wire.WrongVersion, hello.CheckVersion())
	case hello.Step != wire.Request && (hello.Step != wire.Inquiry || !hello.RDM):
		c.Closed(errno.Protocol.With("something other than a request"))
	case !showsTicket(hello, c.lobby.cfg.Ticket):
		c.refuse(hello, wire.NoTicket, errno.Access.With("the caller does not have this endpoint's ticket"))
	default:
		// The connection may go to another worker, so the transport must be done with it.
		c.hello = hello
		c.lobby.w.loop.Post(c.proceed)
	}
}

func showsTicket(request *wire.Hello, ticket wire.Ticket) bool {
	card, _ := wire.ParseCard(request) // a bad one has no proof
	return ticket.Accepts(card.Proof, false, card.Nonce)
}

// refuse answers the request, for which a new connection always has room, and drops c.
func (c *caller) refuse(request *wire.Hello, reason wire.Reason, err error) {
	c.link.Write(wire.AppendHello(nil, request.Refusal(reason, nil)), nil)
	c.Closed(err)
}

func (c *caller) proceed() {
	l := c.lobby
	if l.admit == nil || !c.leave() {
		return
	}
	c.link.Detach()
	if faster := l.suggestion(c.link, c.hello); faster != nil {
		l.w.reject(c.link, faster)
	} else {
		l.admit(c.link, c.hello)
	}
}

func (c *caller) Closed(err error) {
	_, remote := c.link.Names()
	level := slog.LevelInfo // any port scan gets this far
	if code := errno.Of(err); code == errno.Access || errors.Is(err, wire.ErrVersion) {
		level = slog.LevelWarn
	} else if starved := c.lobby.cfg.Transport.Starved; code == errno.TooManyFiles && starved != nil {
		starved() // for its next attempt
	}
	c.lobby.refusals++
	c.lobby.cfg.Log.Log(context.Background(), level, "caller dropped", "peer", remote, "error", err)
	c.leave()
	c.link.Close()
}

func (*caller) Window() []byte { return nil }
func (*caller) Filled(int)     {}
func (*caller) Writable()      {}

// reject answers a detached connection with h and closes it. A new connection
// always has room for that much.
func (w *worker) reject(link transport.Conn, h *wire.Hello) {
	if secure.Adopt(w.transport, w.loop, link, deaf{}) == nil {
		link.Write(wire.AppendHello(nil, h), nil)
		link.Close()
	}
}

// deaf is the handler of a connection that is closed before it can have events.
type deaf struct{ transport.Handler }
