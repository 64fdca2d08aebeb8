//go:build !portable

package verbs

import (
	"bytes"
	"testing"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/transport"
)

// A meter counts what passes between a connection and the library, in which each of
// these methods is one call.
type meter struct {
	posts, recvPosts, fruitfulPolls int
	requests, signaled, inlined     int
	moved                           [8]int // bytes, by op
}

type meteredQP struct {
	rdma.QP
	*meter
}

func (m meteredQP) PostSend(requests []rdma.Send) error {
	m.posts++
	for _, s := range requests {
		m.requests++
		m.moved[s.Op] += len(s.Data) + s.Range.Len
		m.signaled += int(s.Flags & rdma.Signaled / rdma.Signaled)
		m.inlined += int(s.Flags & rdma.Inline / rdma.Inline)
	}
	return m.QP.PostSend(requests)
}

type meteredReceiver struct {
	rdma.Receiver
	*meter
}

func (m meteredReceiver) PostRecv(requests []rdma.Recv) (int, error) {
	m.recvPosts++
	return m.Receiver.PostRecv(requests)
}

type meteredCQ struct {
	rdma.CQ
	*meter
}

func (m meteredCQ) Poll(into []rdma.Completion) (int, error) {
	n, err := m.CQ.Poll(into)
	m.fruitfulPolls += min(n, 1)
	return n, err
}

func (m *meter) attach(c *conn) {
	s := c.rxContext
	c.qp, s.to, s.cq = meteredQP{c.qp, m}, meteredReceiver{s.to, m}, meteredCQ{s.cq, m}
}

// A spinner is two connected transports that one goroutine polls.
type spinner struct {
	transports [2]transport.Transport
	ends       [2]tally
}

type tally struct {
	transport.Handler
	c     *conn
	bytes int
}

func (t *tally) Receive(b []byte) { t.bytes += len(b) }
func (*tally) Writable()          {}
func (*tally) Closed(err error)   { panic(err) }

func newSpinner(t testing.TB, m mode) *spinner {
	s, w := new(spinner), newWorld(t)
	for i := range s.transports {
		p, l := w.process(model.Options{}), must(loop.New(nil))
		s.transports[i] = p.Opener()(l)
		t.Cleanup(func() { s.transports[i].Close(); l.Close() })
	}
	l := must(s.transports[1].Bind("", m.cfg))
	defer l.Close()
	if err := l.Listen(func(c transport.Conn) transport.Handler { s.ends[1].c = c.(*conn); return &s.ends[1] }); err != nil {
		t.Fatal(err)
	}
	s.ends[0].c = must(s.transports[0].Dial(l.Name(), "", m.cfg, &s.ends[0])).(*conn)
	for !s.ends[0].c.up || !s.ends[1].c.up {
		s.transports[0].Poll()
		s.transports[1].Poll()
	}
	return s
}

// pass writes b at one end and polls until the other has it.
func (s *spinner) pass(from int, b []byte) {
	to := &s.ends[1-from]
	for want := to.bytes + len(b); to.bytes < want; s.transports[1-from].Poll() {
		b = b[s.ends[from].c.Write(b, nil):]
		s.transports[from].Poll()
	}
}

func TestCostOfAMessage(t *testing.T) {
	for _, m := range []mode{own, shared} {
		t.Run(m.name, func(t *testing.T) {
			const rounds = 200
			s, small, large := newSpinner(t, m), noise(8), noise(64<<10)
			pingPong := func() { s.pass(0, small); s.pass(1, small) }
			for range 50 {
				pingPong()
			}
			var got meter
			got.attach(s.ends[0].c)
			got.attach(s.ends[1].c)
			allocs := testing.AllocsPerRun(rounds-1, pingPong)
			t.Logf("%d small messages: %+v, %v allocations per round", 2*rounds, got, allocs)
			if n := 2 * rounds; got.posts > n || got.inlined != n || got.recvPosts > n/7 || got.signaled > n/20 || got.fruitfulPolls > n+n/20 {
				t.Error("too many calls")
			}
			if allocs > 0 && !testenv.Race {
				t.Error("small messages allocate")
			}

			const count = 20
			for range 5 {
				s.pass(0, large)
			}
			got = meter{}
			allocs = testing.AllocsPerRun(count-1, func() { s.pass(0, large) })
			t.Logf("%d messages of 64 KiB: %+v, %v allocations each", count, got, allocs)
			if got.posts > 2*count || got.recvPosts > count || got.signaled > 3*count || allocs > 0 && !testenv.Race {
				t.Error("too many calls or allocations")
			}
		})
	}
}

func TestTheDeviceMovesTransfers(t *testing.T) {
	s := newWorld(t).scene(shared, model.Options{})
	a, b := s.connect()
	var got meter
	s.a.do(func() { got.attach(a.c) })
	const size = 2 << 20
	data, region, back := noise(size), make([]byte, size), make([]byte, size)
	at := b.expose(region, readWrite)
	packets, counted := portCounter(t, "sent_pkts")
	messages, _ := portCounter(t, "rdma_recvs")

	// The other end runs no code meanwhile.
	s.b.mu.Lock()
	defer s.b.mu.Unlock()
	if err := a.transfer(at(transport.Write, 0, data), at(transport.Read, 0, back)); err != nil || !bytes.Equal(back, data) {
		t.Fatalf("not read as written: %v", err)
	}
	s.a.do(func() {
		if got.moved[rdma.OpWrite] != size || got.moved[rdma.OpRead] != size || got.requests != 2*size/pieceSize {
			t.Errorf("requests: %+v", got)
		}
	})
	if counted {
		morePackets, _ := portCounter(t, "sent_pkts")
		moreMessages, _ := portCounter(t, "rdma_recvs")
		packets, messages = morePackets-packets, moreMessages-messages
		if t.Logf("%d packets and %d messages", packets, messages); packets < 2*size/must(s.a.Devices())[0].MTU || messages > 0 {
			t.Error("the port's counters do not show reads and writes")
		}
	}
}

func BenchmarkPingPong(b *testing.B) {
	s, message := newSpinner(b, shared), noise(8)
	b.ReportAllocs()
	for b.Loop() {
		s.pass(0, message)
		s.pass(1, message)
	}
}
