//go:build !portable

package verbs

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/rdma/ibv"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/transport"
)

// onDevice says that the tests run on the system's first device instead of the model.
// Those named TestModel need what only the model can do, and use it regardless.
var onDevice = os.Getenv("WEFT_TEST_RDMA") == "1"

const childVariable = "WEFT_TEST_VERBS_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		child()
	}
	testenv.Overlap()
	goleak.VerifyTestMain(m)
}

// A world is a fabric, which checks at the end that nothing is left or has been misused.
type world struct {
	t      testing.TB
	fabric *model.Fabric // nil on a device
}

func newWorld(t testing.TB) *world {
	if !onDevice {
		return newModel(t)
	}
	before := rnrCount(t)
	t.Cleanup(func() {
		if n := rnrCount(t) - before; n > 0 {
			t.Errorf("receivers were not ready %d times", n)
		}
	})
	return &world{t: t}
}

func newModel(t testing.TB) *world {
	w := &world{t, model.New()}
	t.Cleanup(func() {
		if faults := w.fabric.Faults(); len(faults) > 0 {
			t.Errorf("faults: %q", faults)
		}
	})
	return w
}

// portCounter reads one of Soft-RoCE's, and reports false on other devices.
func portCounter(t testing.TB, name string) (n int, ok bool) {
	time.Sleep(15 * time.Millisecond) // the kernel keeps a reading for 10 ms
	text, err := os.ReadFile("/sys/class/infiniband/rxe0/ports/1/hw_counters/" + name)
	if err != nil {
		return 0, false
	}
	if _, err := fmt.Sscan(string(text), &n); err != nil {
		t.Fatal(err)
	}
	return n, true
}

func rnrCount(t testing.TB) int {
	n, _ := portCounter(t, "rcvd_rnr_err")
	return n
}

// A process is a provider, and on the model its device.
type process struct {
	*Provider
	t     testing.TB
	model *model.Process
}

func host(n byte) []netip.Addr { return []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, n})} }

// process adds one. A device has no use for the options.
func (w *world) process(o model.Options) *process {
	p := &process{t: w.t}
	if w.fabric == nil {
		p.Provider = New(must(ibv.Load()))
	} else {
		p.model = w.fabric.Process(o)
		p.Provider = New(p.model)
	}
	w.t.Cleanup(func() {
		for _, a := range p.adapters {
			if len(a.realms) > 0 {
				w.t.Errorf("%d realms are left", len(a.realms))
			}
		}
		if b := p.budget; b.taken.Load() != 0 || b.needed.Load() != 0 || b.lent.Load() != 0 {
			w.t.Errorf("%d buffers are taken and %d needed, and %d bytes lent", b.taken.Load(), b.needed.Load(), b.lent.Load())
		}
		if p.model != nil && len(p.model.Counts().Live) > 0 {
			w.t.Errorf("left open: %v", p.model.Counts().Live)
		}
	})
	return p
}

func (w *world) node() *node { return w.process(model.Options{Atomics: rdma.DeviceAtomics}).node() }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A node drives a transport as the engine does: it sleeps while that is armed, and
// so hangs if a wake-up is lost.
type node struct {
	*process
	mu      sync.Mutex
	changed sync.Cond
	loop    *loop.Loop
	tr      *Transport
	stopped bool
	exited  chan struct{}
	closers []func()
}

func (p *process) node() *node {
	n := &node{process: p, loop: must(loop.New(nil)), exited: make(chan struct{})}
	n.changed.L, n.tr = &n.mu, p.Opener()(n.loop).(*Transport)
	go n.serve()
	if p.t != nil {
		p.t.Cleanup(n.close)
	}
	return n
}

func (n *node) serve() {
	defer close(n.exited)
	sleep := n.loop.NewSleeper(func() {
		for idle := false; !idle; {
			n.do(func() {
				busy := !n.stopped && n.loop.Poll()
				idle = n.stopped || !n.tr.Poll() && !busy && n.tr.Arm()
			})
		}
	})
	for stopped := false; !stopped; {
		sleep()
		n.do(func() { n.loop.RunTimers(); stopped = n.stopped })
	}
}

// do calls f under the node's lock.
func (n *node) do(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if f(); n.stopped {
		n.loop.SetAlarm(time.Now())
	} else {
		n.loop.SetAlarm(n.loop.NextTimer())
	}
	n.changed.Broadcast()
}

// until waits for a condition, which is called under the lock.
func (n *node) until(what string, done func() bool) {
	n.t.Helper()
	limit := 10 * time.Second
	if onDevice {
		limit = time.Minute
	}
	late := false
	defer time.AfterFunc(limit, func() { n.do(func() { late = true }) }).Stop()
	n.mu.Lock()
	defer n.mu.Unlock()
	for !done() {
		if late {
			n.t.Fatalf("timed out: %s", what)
		}
		n.changed.Wait()
	}
}

func (n *node) close() {
	already := false
	n.do(func() {
		already, n.stopped = n.stopped, true
		for len(n.closers) > 0 {
			pop(&n.closers)()
		}
	})
	if <-n.exited; !already {
		n.tr.Close()
		n.loop.Close()
	}
}

// An end is one end of a stream. Its fields are under its node's lock.
type end struct {
	n       *node
	c       *conn
	in, out []byte
	echo    bool
	up      bool
	err     error
}

func (e *end) Receive(b []byte) {
	if e.echo {
		e.push(b)
	} else {
		e.in = append(e.in, b...)
	}
}

func (*end) Window() []byte     { return nil }
func (*end) Filled(int)         {}
func (e *end) Writable()        { e.up = true; e.push(nil) }
func (e *end) Closed(err error) { e.err = err; e.c.Close() }

func (e *end) push(b []byte) {
	n := e.c.Write(e.out, b)
	if n < len(e.out) {
		e.out = append(e.out[n:], b...)
	} else {
		e.out = append(e.out[:0], b[n-len(e.out):]...)
	}
}

func (e *end) send(b []byte) { e.n.do(func() { e.push(b) }) }
func (e *end) close()        { e.n.do(e.c.Close) }

func (e *end) expect(want []byte) {
	t := e.n.t
	t.Helper()
	var got []byte
	e.n.until("bytes", func() bool { got = e.in; return len(got) >= len(want) || e.err != nil })
	if len(got) < len(want) || string(got[:len(want)]) != string(want) {
		t.Fatalf("got %d bytes that are not the %d sent (error %v)", len(got), len(want), e.failure())
	}
	e.n.do(func() { e.in = e.in[len(want):] })
}

func (e *end) failure() (err error) {
	e.n.do(func() { err = e.err })
	return err
}

func (e *end) awaitClosed() error {
	e.n.t.Helper()
	e.n.until("the end of the stream", func() bool { return e.err != nil })
	return e.failure()
}

// exchange checks that bytes pass both ways.
func exchange(a, b *end, size int) {
	a.n.t.Helper()
	there, back := noise(size), noise(size+1)
	a.send(there)
	b.send(back)
	b.expect(there)
	a.expect(back)
}

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(b)
	return b
}

// A server is a listener and what it has accepted.
type server struct {
	transport.Listener
	n    *node
	ends []*end
	echo bool
}

func (n *node) tryListen(name string, cfg *transport.Config) (s *server, err error) {
	s = &server{n: n}
	n.do(func() {
		if s.Listener, err = n.tr.Bind(name, cfg); err != nil {
			return
		}
		n.closers = append(n.closers, s.Close)
		err = s.Listen(func(c transport.Conn) transport.Handler {
			e := &end{n: n, c: c.(*conn), echo: s.echo}
			s.ends = append(s.ends, e)
			return e
		})
	})
	return s, err
}

func (n *node) listen(cfg *transport.Config) *server { return must(n.tryListen("", cfg)) }

func (s *server) accept() (e *end) {
	s.n.t.Helper()
	s.n.until("a caller", func() bool { return len(s.ends) > 0 })
	s.n.do(func() { e, s.ends = s.ends[0], s.ends[1:] })
	return e
}

// dial returns an end that has failed already if Dial does.
func (n *node) dial(name string, cfg *transport.Config) *end {
	e := &end{n: n}
	n.do(func() {
		c, err := n.tr.Dial(name, "", cfg, e)
		e.c, _ = c.(*conn)
		e.err = err
	})
	return e
}

func (n *node) connect(s *server, cfg *transport.Config) (dialed, accepted *end) {
	n.t.Helper()
	dialed = n.dial(s.Name(), cfg)
	n.until("the connection", func() bool { return dialed.up || dialed.err != nil })
	if err := dialed.failure(); err != nil {
		n.t.Fatal(err)
	}
	accepted = s.accept()
	s.n.until("the accepted connection", func() bool { return accepted.c.up })
	return dialed, accepted
}

// A mode is a way to connect.
type mode struct {
	name string
	cfg  *transport.Config
}

var (
	trusts = os.Getenv("FI_WEFT_TRUSTED_FABRIC") == "yes" // as a real iWARP device needs

	own    = mode{"own", &transport.Config{Trusts: trusts}}
	shared = mode{"shared", &transport.Config{Shared: true, Trusts: trusts}}
	useXRC = mode{"xrc", &transport.Config{Shared: true, XRC: true}}
	iWARP  = mode{"iwarp", &transport.Config{Shared: true, Trusts: true}} // on the model; a real such device has the first two
)

// A scene is two processes' nodes that connect in one mode.
type scene struct {
	*world
	mode
	a, b   *node
	server *server // b's
}

func (w *world) scene(m mode, o model.Options) *scene {
	s := &scene{world: w, mode: m}
	o.XRC, o.IWARP, o.Atomics, o.Addrs = m == useXRC, m == iWARP, rdma.DeviceAtomics, host(1)
	s.a = w.process(o).node()
	o.Addrs = host(2)
	s.b = w.process(o).node()
	if s.server = s.b.listen(m.cfg); m == useXRC {
		s.a.listen(m.cfg)
	}
	return s
}

func (s *scene) connect() (dialed, accepted *end) {
	s.t.Helper()
	return s.a.connect(s.server, s.cfg)
}

// inEachMode runs a test in the modes that the world has.
func inEachMode(t *testing.T, newWorld func(testing.TB) *world, o model.Options, test func(*testing.T, *scene)) {
	for _, m := range newWorld(t).modes() {
		t.Run(m.name, func(t *testing.T) { test(t, newWorld(t).scene(m, o)) })
	}
}

// inEachModeButIWARP is for atomics, admission and what a queue pair tells of its class.
func inEachModeButIWARP(t *testing.T, test func(*testing.T, *scene)) {
	for _, m := range newWorld(t).modes() {
		if m != iWARP {
			t.Run(m.name, func(t *testing.T) { test(t, newWorld(t).scene(m, model.Options{})) })
		}
	}
}

var realDevice = sync.OnceValue(func() Device { return must(New(must(ibv.Load())).Devices())[0] })

func (w *world) modes() []mode {
	switch {
	case w.fabric != nil:
		return []mode{own, shared, useXRC, iWARP}
	case realDevice().XRC:
		return []mode{own, shared, useXRC}
	}
	return []mode{own, shared}
}

// bulk is a size that is large for a stream. An emulated device is slow.
func bulk() int {
	if onDevice {
		return 300 << 10
	}
	return 2 << 20
}

// victim starts a process that echoes, and returns its name and what kills it.
func (w *world) victim(m mode) (name string, kill func()) {
	if w.fabric != nil {
		n := w.process(model.Options{XRC: true, IWARP: m == iWARP, Addrs: host(3)}).node()
		s := n.listen(m.cfg)
		n.do(func() { s.echo = true })
		return s.Name(), n.model.Kill
	}
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+m.name), os.Stderr
	must(cmd.StdinPipe())
	out := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	w.t.Cleanup(kill)
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n'))), kill
}

func child() {
	m := os.Getenv(childVariable)
	n := (&process{Provider: New(must(ibv.Load()))}).node()
	s := n.listen(&transport.Config{Shared: m != own.name, XRC: m == useXRC.name})
	n.do(func() { s.echo = true })
	fmt.Println(s.Name())
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}
