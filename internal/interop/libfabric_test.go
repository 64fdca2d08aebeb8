package interop

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// rendezvous makes C announce tagged messages beyond this size, as by default it never does.
const rendezvous = "FI_TCP_MAX_SAVED_SIZE=16384"

func TestLibfabric(t *testing.T) {
	t.Parallel()
	if testenv.Libfabric(t); !testenv.InNetNS(t) {
		return
	}
	path := compile(t)
	for setup, r := range map[string]rig{
		"tcp IPv4 offset":   {path, loopback, "tcp", "offset"},
		"tcp IPv6 virtual":  {path, "::1", "tcp", "virtual"},
		"auto IPv4 virtual": {path, loopback, "auto", "virtual"},
		"auto IPv6 offset":  {path, "::1", "auto", "offset"},
	} {
		for name, test := range map[string]func(*testing.T, rig){
			"RDM Weft dials":         rdmWeftDials,
			"RDM C dials":            rdmCDials,
			"RDM unexpected":         rdmUnexpected,
			"RDM simultaneous dials": rdmSimultaneous,
			"RDM accesses":           rdmAccesses,
			"RDM refused accesses":   rdmRefusedAccesses,
			"MSG accesses":           msgAccesses,
			"MSG Weft connects":      msgWeftConnects,
			"MSG C connects":         msgCConnects,
			"MSG Weft rejects":       msgWeftRejects,
		} {
			t.Run(setup+"/"+name, func(t *testing.T) { test(t, r) })
		}
	}
}

func (r rig) info(t *testing.T, typ weft.EndpointType) weft.Info {
	t.Helper()
	return weft.Info{Provider: r.provider, Src: address(t, anyPort(r.host)), Endpoint: weft.EndpointAttr{Type: typ}}
}

// rdmPair returns endpoints that know each other and are not connected yet.
func (r rig) rdmPair(t *testing.T, env ...string) pair {
	t.Helper()
	c := r.run(t, "rdm", env...)
	return r.meet(t, c, c.bind("open"))
}

func (r rig) meet(t *testing.T, c *program, at netip.AddrPort) pair {
	t.Helper()
	n := openRDMWith(t, r.info(t, weft.RDM), weft.Config{Linger: expect.Patience})
	c.ask(fmt.Sprint("insert ", n.at().Port()), "ok")
	return pair{n, c, n.insert(at)}
}

func rdmWeftDials(t *testing.T, r rig) {
	p := r.rdmPair(t)
	p.sweep("-", "dc", "t", "tdc")
	want := weft.Path{Provider: "tcp", Libfabric: true}
	if r.provider == "auto" && slices.Contains(weft.Providers(), "shm") {
		want.PassedOver = "the peer is C libfabric"
	}
	if got := expect.Value(p.n.Path(p.peer))(t); got != want {
		t.Errorf("the path is %+v, want %+v", got, want)
	}
	expect.OK(t, p.n.Close())
}

func rdmCDials(t *testing.T, r rig) {
	p := r.rdmPair(t, rendezvous)
	p.toWeft(transfer{"-", 1})
	p.sweep("d", "c", "td", "tc")
	expect.OK(t, p.n.Shutdown(expect.Context(t)))
}

func rdmUnexpected(t *testing.T, r rig) {
	p := r.rdmPair(t, rendezvous)
	transfers := []transfer{{"t", 0}, {"td", 100}, {"tc", 9000}, {"t", 16000}}
	for _, x := range transfers {
		p.weftSends(x)
	}
	// C acknowledges what it has buffered, so all of the above waits there once this is received.
	p.toC(transfer{"tc", 1})
	for _, x := range slices.Backward(transfers) {
		p.cReceives(x)
	}

	transfers = append(transfers, transfer{"tdc", 20000}, transfer{"t", 1 << 20}, transfer{"d", 30000}, transfer{"t", 2})
	for _, x := range transfers {
		p.c.ask(x.sendCommand(), "ok")
	}
	p.n.await(transfer{size: 2}.seed())
	for _, x := range slices.Backward(transfers) {
		p.weftReceives(x)
	}
}

func rdmSimultaneous(t *testing.T, r rig) {
	c := r.run(t, "rdm")
	at, x := c.bind("open"), transfer{"tc", 100}
	// Each new endpoint has a port on either side of C's, and starts a little later than the last.
	for i := range 40 {
		p := r.meet(t, c, at)
		c.tell(x.sendCommand())
		time.Sleep(time.Duration(i) * 5 * time.Microsecond)
		p.weftSends(x)
		c.want("ok")
		p.cReceives(x)
		p.weftReceives(x)
	}
}

// Connection data of the greatest length.
var question, reply = strings.Repeat("q", 256), strings.Repeat("r", 256)

func msgWeftConnects(t *testing.T, r rig) {
	c := r.run(t, "msg")
	at := address(t, c.bind("listen"))

	n := openMSG(t, r.info(t, weft.MSG))
	expect.OK(t, n.Connect(at, []byte("first")))
	c.ask("reject "+reply, "request first")
	expect.Error(t, wantEvent(t, n.events, weft.EventFailed, reply).Err, weft.ErrConnRefused)

	n = openMSG(t, r.info(t, weft.MSG))
	expect.OK(t, n.Connect(at, []byte(question)))
	c.ask("accept "+reply, "request "+question)
	c.ask("event", "connected "+reply) // C shows an acceptor its own data
	wantEvent(t, n.events, weft.EventConnected, reply)
	pair{n: n, c: c}.sweep("-", "dc")

	c.tell("event")
	expect.OK(t, n.Shutdown(expect.Context(t)))
	c.want("shutdown")
}

// requested has C ask a passive endpoint for a connection.
func (r rig) requested(t *testing.T) (*program, *weft.ConnRequest) {
	t.Helper()
	c := r.run(t, "msg")
	at, requests := listenMSG(t, r.info(t, weft.MSG))
	c.ask(fmt.Sprint("connect ", at.Port(), " ", question), "ok")
	c.tell("event")
	return c, wantEvent(t, requests, weft.EventRequest, question).Request
}

// msgPair returns endpoints of which C has connected to Weft.
func (r rig) msgPair(t *testing.T) pair {
	t.Helper()
	c, req := r.requested(t)
	n := openMSG(t, r.info(t, weft.MSG))
	expect.OK(t, n.Accept(req, []byte(reply)))
	wantEvent(t, n.events, weft.EventConnected, "")
	c.want("connected " + reply)
	return pair{n: n, c: c}
}

func msgCConnects(t *testing.T, r rig) {
	p := r.msgPair(t)
	p.sweep("d", "c")

	expect.OK(t, p.c.input.Close())
	expect.OK(t, wantEvent(t, p.n.events, weft.EventShutdown, "").Err)
}

func msgWeftRejects(t *testing.T, r rig) {
	c, req := r.requested(t)
	expect.OK(t, req.Reject([]byte(reply)))
	c.want("refused " + reply)
}
