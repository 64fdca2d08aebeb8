package engine

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/weft-fabric/weft/internal/auth"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// callerTimeout is how long a caller may take when there is no peer timeout.
const callerTimeout = 30 * time.Second

// A lobby is a listener, and the connections whose requests are still to come.
// When it is full the oldest makes way, so silent ones cannot keep a real one out.
type lobby struct {
	w        *worker
	listener transport.Listener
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
	lobby    *lobby
	link     transport.Conn
	node     list.Node[caller]
	timer    loop.Timer
	looks    int
	text     []byte
	exchange *auth.Exchange // nil without a key
	hello    *wire.Hello    // its request, once that is whole
}

func newLobby(w *worker, name string, cfg *Config) (*lobby, error) {
	listener, err := w.transport.Bind(name, &cfg.Transport)
	if err != nil {
		return nil, err
	}
	return &lobby{w: w, listener: listener, timeout: cmp.Or(cfg.PeerTimeout, callerTimeout), cfg: new(*cfg)}, nil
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
	return l.listener.Listen(func(link transport.Conn) transport.Handler {
		if l.count > 0 && l.count == l.cfg.MaxHandshakes {
			l.callers.First().Closed(errno.Busy.With("too many callers"))
		}
		c := &caller{lobby: l, link: link}
		if key := l.cfg.AuthKey; key != nil {
			c.exchange = auth.New(key)
		}
		l.callers.Push(&c.node, c)
		l.count++
		c.check()
		return c
	})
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
	hello := new(wire.Hello)
	rest, whole, err := readHello(hello, &c.text, b)
	switch {
	case err != nil:
		c.Closed(err)
	case c.hello != nil || len(rest) > 0:
		c.Closed(errno.Protocol.With("more than one message at a time"))
	case !whole:
	case !c.exchange.Done():
		c.reply(c.exchange.Listener(hello))
	case hello.Step == wire.Challenge && c.exchange == nil:
		c.reply(&wire.Hello{Step: wire.Reject, Version: wire.Version, Reason: wire.NoKey},
			errno.Access.With("the caller has an authorization key, and this endpoint none"))
	case hello.Step != wire.Request:
		c.Closed(errno.Protocol.With("something other than a request"))
	default:
		// The connection may go to another worker, so the transport must be done with it.
		c.hello = hello
		c.lobby.w.loop.Post(c.proceed)
	}
}

// reply sends h, for which a new connection always has room, and then drops c if there is an error.
func (c *caller) reply(h *wire.Hello, err error) {
	if c.link.Write(wire.AppendHello(nil, h), nil); err != nil {
		c.Closed(err)
	}
}

func (c *caller) proceed() {
	l := c.lobby
	if l.admit == nil || !c.leave() {
		return
	}
	c.link.Detach()
	if faster := l.suggestion(c.hello); faster != nil {
		l.w.reject(c.link, faster)
	} else {
		l.admit(c.link, c.hello)
	}
}

func (c *caller) Closed(err error) {
	_, remote := c.link.Names()
	level := slog.LevelInfo // any port scan gets this far
	if errno.Of(err) == errno.Access {
		level = slog.LevelWarn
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
	if w.transport.Adopt(link, deaf{}) == nil {
		h.Step = wire.Reject
		link.Write(wire.AppendHello(nil, h), nil)
		link.Close()
	}
}

// deaf is the handler of a connection that is closed before it can have events.
type deaf struct{ transport.Handler }
