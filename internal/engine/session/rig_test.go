package session

import (
	"log/slog"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/receipt"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/sim"
	"github.com/weft-fabric/weft/internal/wire"
)

const testTimeout = 8 * time.Second

// A world is a simulated network of sets that have no engine.
type world struct {
	*sim.World
	t     *testing.T
	nodes []*node
}

// inWorlds runs test with several seeds, and checks that it leaks nothing.
func inWorlds(t *testing.T, test func(*world)) {
	for seed := range uint64(20) {
		w := &world{World: sim.New(seed), t: t}
		w.Net = sim.Network{Traits: transport.Traits{Name: "sim", Costly: true}, Capacity: 4000, Delay: time.Millisecond, Split: 30, ShortWrite: 10}
		test(w)
		for _, n := range w.nodes {
			n.close()
		}
		if leaks := w.Leaks(); leaks != "" || t.Failed() {
			t.Fatalf("seed %d, with leaks %q", seed, leaks)
		}
	}
}

func (w *world) settle() { w.Quiesce(100 * time.Millisecond) }

// A node is the [Owner] of a set.
type node struct {
	Set
	t       *testing.T
	process *sim.Process
	events  []Event
	dry     bool
}

func (w *world) node(name string, maxPeers int) *node {
	n := &node{t: w.t, process: w.NewProcess()}
	network := n.process.NewTransport()
	cfg := &Config{
		Open: network.Open, Driver: network.Driver(), Name: name, ID: w.Rand.Uint64() | 1, MaxPeers: maxPeers, Budget: 1 << 20,
		PeerTimeout: testTimeout, Linger: time.Second, Log: slog.New(slog.DiscardHandler),
	}
	n.Init(n, cfg, wire.TakesTagged)
	n.AV, n.Notify = av.New(), func(e Event) { n.events = append(n.events, e) }
	expect.OK(w.t, n.AV.Bind())
	n.Start(expect.Value(cfg.newWorker())(w.t))
	n.Subscribe()
	n.do(func() {
		expect.OK(w.t, n.Listen())
		n.Admit()
	})
	w.nodes = append(w.nodes, n)
	return n
}

func (n *node) do(f func()) {
	n.w.Lock()
	defer n.w.Unlock()
	f()
}

func (n *node) close() {
	if n.phase == Closing {
		return
	}
	n.do(func() {
		n.Leave(Closing)
		n.Linger()
		n.Close(ErrClosed)
	})
	n.Unbind()
	n.w.Release()
}

// send has one send wait for the peer at name, and returns the handle and the connection that it is given to.
func (n *node) send(name string) (addr av.Addr, p *path) {
	addr = expect.Value(n.AV.Insert(name, wire.Ticket{}))(n.t)
	n.do(func() {
		p, _ = expect.Value(n.HandlerFor(addr))(n.t).(*path)
		p.unbegun++
		p.Schedule()
	})
	return addr, p
}

// paths returns the connections.
func (n *node) paths() (all []*path) {
	for h := range n.Handlers {
		p, _ := h.(*path)
		all = append(all, p)
	}
	return all
}

func (n *node) kinds() (kinds []EventKind) {
	for _, e := range n.events {
		kinds = append(kinds, e.Kind)
	}
	return kinds
}

func (*node) NewConn() (*Conn, Handler) {
	p := new(path)
	return &p.Conn, p
}

func (*node) FailDirected(*Peer, error) {}
func (*node) Merged(_, _ *Peer)         {}
func (n *node) Dry()                    { n.dry = true }

// A path is a [Handler] whose sends are only counted.
type path struct {
	Conn
	offered       wire.Services
	unbegun, sent int
	barred, waits bool
	err           error
}

func (p *path) Receive(b []byte) {
	p.Heard = true
	p.Link.Read += uint64(len(b))
	for conn := p.Link.Conn; len(b) > 0 && !p.IsClosed() && p.Link.Conn == conn; {
		var (
			f   *wire.Frame
			err error
		)
		if p.IsDialing() {
			b, err = p.ReadAnswer(b)
		} else if f, b, err = p.Link.Header(b); f != nil && f.Kind == wire.Halt {
			p.Emit(&wire.Frame{Kind: wire.Halted})
		} else if f != nil {
			err = p.Handle(f)
		}
		if err != nil {
			p.End(err)
		}
	}
}

func (p *path) Serve() {
	if p.Dial(); p.IsClosed() || p.Link.Conn == nil {
		return
	}
	if p.IsOpen() && !p.barred {
		p.sent, p.unbegun = p.sent+p.unbegun, 0
		if p.Ledger.AppendDue(); p.IsLeaving() && !p.Link.Ended {
			p.SayBye()
		}
	}
	if p.Link.Queued() > 0 && !p.Link.Blocked {
		p.Link.Flush(false)
		p.w.Rearm()
	}
}

func (p *path) HandOver(to Handler) {
	heir, _ := to.(*path)
	heir.unbegun, p.unbegun = heir.unbegun+p.unbegun, 0
}

func (p *path) Opened(takes wire.Services) { p.offered = takes }
func (p *path) Bar(on bool)                { p.barred = on }
func (p *path) FailSends(error)            { p.unbegun = 0 }
func (p *path) Ended(err error)            { p.err = err }
func (p *path) HasSent() bool              { return p.sent > 0 }
func (p *path) HasUnbegun() bool           { return p.unbegun > 0 }
func (p *path) NeedsPeer() bool            { return p.waits }
func (p *path) IsQuiet() bool              { return !p.waits && p.unbegun == 0 }
func (*path) IsReceiving() bool            { return false }
func (*path) Stall() string                { return "" }
func (*path) Succeed(*receipt.Send)        {}
func (*path) Window() []byte               { return nil }
func (*path) Filled(int)                   {}
