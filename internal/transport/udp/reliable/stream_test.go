package reliable

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/wire"
)

const ms = time.Millisecond

func TestEveryByteArrivesOnceAndInOrder(t *testing.T) {
	seeds := uint64(300)
	if testenv.Race || testing.Short() {
		seeds = 20
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			n := newNetwork(t, seed)
			delay := []time.Duration{20 * time.Microsecond, ms, 30 * ms}[seed%3]
			bad := link{delay: delay, jitter: 3 * delay, loss: 0.2, repeat: 0.1}
			a, b := n.connect(new(bad), new(bad), []int{wire.MinPacket, 1472, 8972, wire.MaxPacket}[seed%4])
			for _, e := range []*end{a, b} {
				longest := 1 << n.random.IntN(17)
				e.total, e.piece = n.random.IntN(300_000), func() int { return 1 + n.random.IntN(longest) }
				if seed%5 == 0 { // numbers are about to wrap
					e.number, e.sender.latest = math.MaxUint32-20, math.MaxUint32-20
					e.peer.receiver.latest, e.peer.reported = e.number, e.number
				}
			}
			a.act()
			b.act()
			n.run(time.Hour)
			n.wantDone(a, b)
		})
	}
}

func TestEightSendersShareABottleneck(t *testing.T) {
	for seed, delay := range testenv.Sample(1, []time.Duration{ms / 2, 2 * ms, 10 * ms}) {
		n := newNetwork(t, uint64(seed))
		const rate, measured = 12.5e6, 8 * time.Second
		neck := &link{delay: delay, rate: rate, queue: max(2*delay, 4*ms)}
		var receivers []*end
		for i := range 8 {
			a, b := n.connect(neck, &link{delay: delay, jitter: delay / 10}, 1472)
			a.total, receivers = math.MaxInt, append(receivers, b)
			n.at(n.now+Time(i)*100*ms, a.act)
		}
		n.run(3 * time.Second)
		shares := make([]float64, len(receivers))
		for i, b := range receivers {
			shares[i] = -float64(b.got)
		}
		n.run(measured)
		var sum, squares float64
		for i, b := range receivers {
			shares[i] = (shares[i] + float64(b.got)) / (rate * measured.Seconds())
			sum, squares = sum+shares[i], squares+shares[i]*shares[i]
		}
		fairness := sum * sum / (8 * squares) // Jain's index
		t.Logf("round trip %v: %.1f%% busy with payload, fairness %.3f", 2*delay, 100*sum, fairness)
		if sum < 0.8 || fairness < 0.95 || slices.Min(shares) < sum/8/2 {
			t.Errorf("round trip %v: the shares are %.3f", 2*delay, shares)
		}
	}
}

func TestLoneSenderFillsALongPathWithAShortQueue(t *testing.T) {
	n := newNetwork(t, 1)
	const rate = 12.5e6
	a, b := n.connect(&link{delay: 20 * ms, rate: rate, queue: 5 * ms}, &link{delay: 20 * ms}, 1472)
	a.total = math.MaxInt
	a.act()
	n.run(10 * time.Second)
	before := b.got
	if n.run(10 * time.Second); float64(b.got-before) < 0.8*10*rate {
		t.Errorf("the path was %.0f%% busy", float64(b.got-before)/rate*10)
	}
}

func TestBacklogFollowsTheLengthOfThePath(t *testing.T) {
	n := newNetwork(t, 1)
	forth, back := &link{delay: 2 * time.Microsecond}, &link{delay: 2 * time.Microsecond}
	a, b := n.connect(forth, back, 8972)
	a.total = math.MaxInt
	a.act()
	b.act()
	wantBacklog := func(want int) {
		t.Helper()
		most := 0
		for range 200 {
			n.run(forth.delay)
			most = max(most, a.store.len())
		}
		if most != want {
			t.Errorf("round trip %v: the sender held up to %d bytes, want %d", 2*forth.delay, most, want)
		}
	}
	wantBacklog(minBacklog + 4*topSpeed)
	forth.delay, back.delay = 50*ms, 50*ms
	wantBacklog(1 << 20)
}

func TestPacketsShrinkToAPathThatDropsLongOnes(t *testing.T) {
	for _, mtu := range []int{1472, 1400, 1232, 600} {
		n := newNetwork(t, 1)
		a, b := n.connect(&link{delay: ms, mtu: mtu}, &link{delay: ms}, 8972)
		a.total = 2 << 20
		a.act()
		b.act()
		n.run(10 * time.Second)
		if n.wantDone(a, b); a.PacketSize() != below(mtu+1) {
			t.Errorf("on a path for %d bytes, packets have %d", mtu, a.PacketSize())
		}
	}
}

func TestOutageKeepsThePacketSizeAndEndsSoon(t *testing.T) {
	n := newNetwork(t, 1)
	forth := &link{delay: ms}
	a, b := n.connect(forth, &link{delay: ms}, 1472)
	a.total = 4 << 20
	a.act()
	b.act()
	n.run(5 * ms)
	forth.loss = 1
	n.run(20 * time.Second)
	if a.Resent > 60 {
		t.Errorf("%d probes in 20 s", a.Resent)
	}
	forth.loss = 0
	n.run(time.Second)
	if n.wantDone(a, b); a.PacketSize() != 1472 {
		t.Errorf("packets have shrunk to %d", a.PacketSize())
	}
}

func TestCleanPathCostsNoRepeats(t *testing.T) {
	n := newNetwork(t, 1)
	a, b := n.connect(&link{delay: 5 * ms}, &link{delay: 5 * ms}, 1472)
	a.total, b.total = 5<<20, 100
	a.act()
	b.act()
	n.run(time.Minute)
	if n.wantDone(a, b); a.Resent+b.Resent > 0 || a.longest != 1472 {
		t.Errorf("%d packets were sent again, and the longest had %d bytes", a.Resent+b.Resent, a.longest)
	}
}

// FuzzStream plays a peer that sends anything. Its input is packets, each after a
// byte for its length and one for the time that passes.
func FuzzStream(f *testing.F) {
	later := wire.Packet{Kind: wire.PacketData, Number: 2, Offset: 10, Payload: []byte("later")}
	ack := wire.Packet{Kind: wire.PacketAck, Acked: 5, Latest: 4, Ranges: []wire.Range{{Start: 600, End: 1500}}}
	for _, packets := range [][]wire.Packet{
		{later, ack, {Kind: wire.PacketData, Number: 1, Acked: 700, Flags: wire.PacketLast, Payload: []byte("the first ten and more")}},
		{later, {Kind: wire.PacketData, Number: 1, Flags: wire.PacketLast, Payload: []byte("too short")}, ack},
	} {
		var seed []byte
		for _, p := range packets {
			b := append(wire.AppendPacket(nil, &p), p.Payload...)
			seed = append(append(seed, byte(len(b)), 3), b...)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var s Stream
		var p wire.Packet
		budget, now := 64<<10, time.Second
		s.Init(wire.Terms{Packet: wire.MinPacket, Window: 1 << 16}, 1<<16, ms, &budget, new(Crowd))
		for len(input) > 2 {
			if s.Write(sequence[:700]); input[1] == 255 {
				s.Close()
			}
			for i := 0; ; i++ {
				b := s.Append(now, scratch[:0], 1)
				if len(b) == 0 {
					break
				} else if i > 1000 || len(b) > s.PacketSize() || wire.ParsePacket(&p, b) != nil {
					t.Fatalf("packet %d in a row is %x", i, b)
				}
			}
			b := input[2:][:min(int(input[0]), len(input)-2)]
			now, input = now+Time(input[1])*ms, input[2+len(b):]
			if wire.ParsePacket(&p, b) != nil || p.Kind < wire.PacketData {
				continue
			}
			if _, err := s.Handle(now, &p); err != nil {
				break
			}
			for s.Next() != nil {
				if budget < 0 {
					t.Fatal("the budget is overdrawn")
				}
			}
		}
		if s.Release(); budget != 64<<10 {
			t.Fatalf("the budget ends at %d", budget)
		}
	})
}
