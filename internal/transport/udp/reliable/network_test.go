package reliable

import (
	"container/heap"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/wire"
)

// A network is a seeded world of streams and links, on a clock of its own.
type network struct {
	t      *testing.T
	random *rand.Rand
	now    Time
	events events
	posted int
	budget int
	window int
}

type event struct {
	at    Time
	order int
	run   func()
}

type events []event

func (e events) Len() int { return len(e) }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].order < e[j].order
}
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { v, _ := x.(event); *e = append(*e, v) }
func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

const testBudget = 8 << 20

func newNetwork(t *testing.T, seed uint64) *network {
	return &network{t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Second, budget: testBudget, window: 1 << 20}
}

func (n *network) at(t Time, run func()) {
	n.posted++
	heap.Push(&n.events, event{max(t, n.now), n.posted, run})
}

// run plays events until there are none or d has passed.
func (n *network) run(d time.Duration) {
	for end := n.now + d; len(n.events) > 0; {
		if n.events[0].at > end {
			n.now = end
			return
		}
		e, _ := heap.Pop(&n.events).(event)
		n.now = e.at
		e.run()
	}
}

// A link carries packets one way.
type link struct {
	delay, jitter       time.Duration
	loss, repeat        float64
	mtu                 int     // above which packets vanish, if not zero
	rate                float64 // bytes a second, if not zero
	queue               time.Duration
	freeAt              Time
	offered, overflowed int // bytes
}

func (n *network) carry(l *link, b []byte, to *end) {
	if n.random.Float64() < l.loss || l.mtu > 0 && len(b) > l.mtu {
		return
	}
	if l.offered += len(b); l.freeAt-n.now > l.queue {
		l.overflowed += len(b)
		return
	}
	if l.freeAt = max(l.freeAt, n.now); l.rate > 0 {
		l.freeAt += Time(float64(len(b)) / l.rate * float64(time.Second))
	}
	b = slices.Clone(b)
	for again := true; again; again = n.random.Float64() < l.repeat {
		n.at(l.freeAt+l.delay+Time(n.random.Int64N(int64(l.jitter)+1)), func() { to.receive(b) })
	}
}

// An end writes a known sequence in pieces, and checks what it reads.
type end struct {
	Stream
	n          *network
	out        *link
	peer       *end
	total      int // bytes to write before it closes
	piece      func() int
	wrote, got int
	wakeAt     Time
	longest    int    // of its packets
	before     func() // each packet that it receives, if not nil
}

// sequence has a prime length, so that a piece in the wrong place shows.
var sequence = func() []byte {
	b := make([]byte, 100_003)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}()

func (n *network) connect(forth, back *link, packet int) (a, b *end) {
	a, b = &end{n: n, out: forth}, &end{n: n, out: back}
	a.peer, b.peer = b, a
	for _, e := range []*end{a, b} {
		e.piece = func() int { return len(sequence) }
		e.Init(wire.Terms{Packet: packet, Window: n.window}, n.window, forth.delay+back.delay, &n.budget, new(Crowd))
	}
	return a, b
}

func (e *end) receive(b []byte) {
	if e.before != nil {
		e.before()
	}
	var p wire.Packet
	if err := wire.ParsePacket(&p, b); err != nil {
		e.n.t.Fatalf("%.60x: %v", b, err)
	}
	got, err := e.Handle(e.n.now, &p)
	if err != nil {
		e.n.t.Fatal(err)
	}
	for e.check(got); ; e.check(got) {
		if got = e.Next(); got == nil {
			break
		}
	}
	e.act()
}

func (e *end) check(got []byte) {
	for len(got) > 0 {
		want := sequence[e.got%len(sequence):]
		n := min(len(got), len(want))
		if !slices.Equal(got[:n], want[:n]) {
			e.n.t.Fatalf("wrong bytes at offset %d", e.got)
		}
		e.got, got = e.got+n, got[n:]
	}
}

func (e *end) act() {
	for more := true; more; e.transmit() {
		rest := sequence[e.wrote%len(sequence):]
		n := e.Write(rest[:min(len(rest), e.piece(), e.total-e.wrote)])
		if e.wrote += n; e.wrote == e.total {
			e.Close()
		}
		more = n > 0
	}
	if at := e.Deadline(); at != 0 && (e.wakeAt <= e.n.now || at < e.wakeAt) {
		if at <= e.n.now {
			e.n.t.Fatalf("the deadline is %v before the present", e.n.now-at)
		}
		e.wakeAt = at
		e.n.at(at, func() {
			if e.wakeAt == at {
				e.act()
			}
		})
	}
}

var scratch [wire.MaxPacket]byte

func (e *end) transmit() {
	for b := e.Append(e.n.now, scratch[:0], 1); len(b) > 0; b = e.Append(e.n.now, scratch[:0], 1) {
		e.longest = max(e.longest, len(b))
		e.n.carry(e.out, b, e.peer)
	}
}

// wantDone checks that both streams have arrived whole, and that nothing is left to do.
func (n *network) wantDone(a, b *end) {
	n.t.Helper()
	for _, e := range []*end{a, b} {
		if e.got != e.peer.total || !e.Ended() || !e.Finished() || e.Deadline() != 0 || e.store.pieces.Len() > 0 {
			n.t.Fatalf("got %d of %d bytes; ended %t, finished %t, deadline %v", e.got, e.peer.total, e.Ended(), e.Finished(), e.Deadline())
		}
	}
	if n.budget != testBudget {
		n.t.Fatalf("%d bytes of the budget are still in use", testBudget-n.budget)
	}
}
