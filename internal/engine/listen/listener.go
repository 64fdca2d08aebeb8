// Package listen holds a name, and takes callers through their guard and up to their
// request. All of it runs under a worker's lock.
package listen

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// Checks is how often a peer is looked at within its timeout. Silence is counted in checks,
	// not read off the clock, so time that this process spent stopped counts as one at most.
	Checks = 8
	// DefaultTimeout is how long a caller may take when there is no peer timeout.
	DefaultTimeout = 30 * time.Second
)

// Config holds the settings of a [Listener].
type Config struct {
	On            transport.Transport // nil for the worker's
	Transport     transport.Config
	Guard         *secure.Guard // nil for neither a key nor TLS
	Ticket        wire.Ticket   // what callers must show
	MaxHandshakes int           // zero for no limit
	Timeout       time.Duration // zero for the default
	Log           *slog.Logger
}

// A Listener holds a name, and the accept queue: the connections whose requests are still to
// come. When that is full the oldest makes way, so silent ones cannot keep a real one out.
type Listener struct {
	Home     Home
	Waiting  int // in the queue
	Refusals uint64
	Closed   bool

	w        *progress.Worker
	listener transport.Listener
	cfg      Config
	admit    func(transport.Conn, *wire.Hello)
	callers  list.List[caller]
}

// A caller is the handler of a connection in the accept queue.
type caller struct {
	owner  *Listener
	link   transport.Conn
	node   list.Node[caller]
	timer  loop.Timer
	looks  int
	reader wire.HelloReader
	hello  *wire.Hello // its request, once that is whole
}

// Bind reserves a name.
func Bind(w *progress.Worker, name string, cfg Config) (*Listener, error) {
	l := &Listener{w: w, cfg: cfg}
	var err error
	if l.listener, err = cmp.Or(cfg.On, w.Transport).Bind(name, &l.cfg.Transport); err != nil {
		return nil, err
	}
	l.Home = homeOf(l.listener, name)
	return l, nil
}

// Listen starts to take callers, who wait in the queue until AdmitTo.
func (l *Listener) Listen() error {
	return l.listener.Listen(func(link transport.Conn) transport.Handler { return l.cfg.Guard.Accept(l.w.Loop, link, l.take) })
}

// AdmitTo has admit take over each caller that has made its request. The connection is detached.
func (l *Listener) AdmitTo(admit func(transport.Conn, *wire.Hello)) {
	l.admit = admit
	for c := range l.callers.All {
		if c.hello != nil {
			l.w.Loop.Post(c.proceed)
		}
	}
}

// LocalName returns the name that link, which l has admitted, was dialed by.
func (l *Listener) LocalName(link transport.Conn) string {
	_, chooses := l.listener.(transport.NearListener)
	if _, far := secure.Inner(link).(transport.Socket); chooses && !far {
		return l.Home.Name // not the second name of a NearListener
	}
	local, _ := link.Names()
	return local
}

func (l *Listener) take(link transport.Conn) transport.Handler {
	if l.Waiting > 0 && l.Waiting == l.cfg.MaxHandshakes {
		l.callers.First().Closed(errno.Busy.With("too many callers"))
	}
	c := &caller{owner: l, link: link}
	l.callers.Push(&c.node, c)
	l.Waiting++
	c.check()
	return c
}

// Close stops listening, and hangs up on the queue. It may be called again.
func (l *Listener) Close() {
	if l.Closed {
		return
	}
	l.Closed = true
	l.listener.Close()
	for c := range l.callers.All {
		c.leave()
		c.link.Close()
	}
}

// check drops c once its time is up.
func (c *caller) check() {
	if c.looks++; c.looks > Checks {
		c.Closed(errno.TimedOut)
	} else {
		c.owner.w.Loop.After(&c.timer, cmp.Or(c.owner.cfg.Timeout, DefaultTimeout)/Checks, c.check)
	}
}

// leave reports false if c has left already.
func (c *caller) leave() bool {
	l := c.owner
	if !l.callers.Has(&c.node) {
		return false
	}
	l.callers.Remove(&c.node)
	l.Waiting--
	l.w.Loop.Stop(&c.timer)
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
	case !showsTicket(hello, c.owner.cfg.Ticket):
		c.refuse(hello, wire.NoTicket, errno.Access.With("the caller does not have this endpoint's ticket"))
	default:
		// The connection may go to another worker, so the transport must be done with it.
		c.hello = hello
		c.owner.w.Loop.Post(c.proceed)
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
	l := c.owner
	if l.admit == nil || !c.leave() {
		return
	}
	c.link.Detach()
	if faster := l.suggestion(c.link, c.hello); faster != nil {
		Reject(l.w, c.link, faster)
	} else {
		l.admit(c.link, c.hello)
	}
}

// suggestion returns the refusal that sends the caller of request a faster way, or nil.
// It says where the call came from, which shared memory cannot show.
func (l *Listener) suggestion(link transport.Conn, request *wire.Hello) *wire.Hello {
	listener, ok := l.listener.(transport.NearListener)
	if !ok {
		return nil
	}
	if name := listener.Near(transport.Memory); name != "" && request.Host == transport.ChoicesOf(l.w.Transport, &l.cfg.Transport).Host {
		_, remote := link.Names()
		return request.Refusal(wire.Nearer, []byte(name+" "+remote))
	}
	if name := listener.Near(transport.RDMA); name != "" && request.RDMA {
		return request.Refusal(wire.Faster, []byte(name))
	}
	return nil
}

func (c *caller) Closed(err error) {
	_, remote := c.link.Names()
	level := slog.LevelInfo // any port scan gets this far
	if code := errno.Of(err); code == errno.Access || errors.Is(err, wire.ErrVersion) {
		level = slog.LevelWarn
	} else if starved := c.owner.cfg.Transport.Starved; code == errno.TooManyFiles && starved != nil {
		starved() // for its next attempt
	}
	c.owner.Refusals++
	c.owner.cfg.Log.Log(context.Background(), level, "caller dropped", "peer", remote, "error", err)
	c.leave()
	c.link.Close()
}

func (*caller) Window() []byte { return nil }
func (*caller) Filled(int)     {}
func (*caller) Writable()      {}

// Reject answers a detached connection with h and closes it. A new connection
// always has room for that much.
func Reject(w *progress.Worker, link transport.Conn, h *wire.Hello) {
	if secure.Adopt(w.Transport, w.Loop, link, noHandler{}) == nil {
		link.Write(wire.AppendHello(nil, h), nil)
		link.Close()
	}
}

// noHandler is the handler of a connection that is closed before it can have events.
type noHandler struct{ transport.Handler }
