package flow

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
	"github.com/weft-fabric/weft/internal/wire"
)

const eager = 16 << 10

// An end is an account, and the frames that it has sent and its peer has yet to read.
type end struct {
	Account
	sent []wire.Frame
}

func (e *end) SendCredit(kind wire.Kind, n wire.Credit) {
	e.sent = append(e.sent, wire.Frame{Kind: kind, Credit: n})
}

func (*end) Schedule() {}

func newEnd(b *Budget) *end {
	e := new(end)
	e.Init(b, e)
	e.Fund()
	e.Open(true)
	return e
}

// A peer is a sender, and the receiver's account of it.
type peer struct {
	sender, receiver *end
	waiting          []wire.Credit
}

func (p *peer) send(size int) {
	for p.sender.CanPay(size) {
		p.sender.Pay(1, wire.Cost(size))
		p.sender.sent = append(p.sender.sent, wire.Frame{Kind: wire.Message, Size: size})
	}
}

// deliver has to read what from has sent. No message finds a receive.
func (p *peer) deliver(t *rapid.T, from, to *end) {
	from.Grant()
	for _, f := range from.sent {
		var err error
		if f.Kind != wire.Message {
			err = to.Receive(f.Kind, f.Credit)
		} else {
			n := wire.Credit{Headers: 1, Bytes: wire.Cost(f.Size)}
			err, p.waiting = to.Charge(&f, eager), append(p.waiting, n)
			to.Hold(n)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	from.sent = nil
}

func (p *peer) receiveAll() {
	for _, n := range p.waiting {
		p.receiver.Release(n)
	}
	p.waiting = nil
}

func TestSendersStayWithinTheBudgetAndNoneStarves(t *testing.T) {
	const size, count = 256 << 10, 4
	property.Check(t, func(t *rapid.T) {
		var (
			budget, theirs Budget
			peers          []*peer
		)
		budget.Init(size)
		theirs.Init(size)
		for range count {
			peers = append(peers, &peer{sender: newEnd(&theirs), receiver: newEnd(&budget)})
		}
		some := func(do func(*rapid.T, *peer)) func(*rapid.T) {
			return func(t *rapid.T) { do(t, peers[property.Index(t, count)]) }
		}
		t.Repeat(map[string]func(*rapid.T){
			"send":    some(func(t *rapid.T, p *peer) { p.send(rapid.SampledFrom([]int{8, 1000, eager}).Draw(t, "size")) }),
			"arrive":  some(func(t *rapid.T, p *peer) { p.deliver(t, p.sender, p.receiver) }),
			"answer":  some(func(t *rapid.T, p *peer) { p.deliver(t, p.receiver, p.sender) }),
			"receive": some(func(_ *rapid.T, p *peer) { p.receiveAll() }),
			"": func(t *rapid.T) {
				held := 0
				for _, p := range peers {
					held += weight(p.receiver.Held())
				}
				if limit := size + count*weight(reserve); held > limit {
					t.Fatalf("%d bytes are held, and the limit is %d", held, limit)
				}
			},
		})
		// Whatever the others have left waiting, one whose messages are received can go on.
		p := peers[0]
		p.deliver(t, p.sender, p.receiver)
		p.receiveAll()
		if p.deliver(t, p.receiver, p.sender); p.sender.IsSpent() {
			t.Fatal("a sender with nothing waiting has no credit")
		}
		for _, p := range slices.Backward(peers) {
			p.receiver.Close()
			p.receiveAll()
		}
		if budget.Used() != 0 || budget.orphaned != 0 {
			t.Fatalf("%d bytes are in use and %d orphaned after all have gone", budget.Used(), budget.orphaned)
		}
	})
}

func TestMessageWithoutCreditIsRefused(t *testing.T) {
	var b Budget
	b.Init(1 << 20)
	e := newEnd(&b)
	if e.Charge(&wire.Frame{Kind: wire.Message, Size: wire.InitialBytes + 1}, eager) == nil {
		t.Error("too many bytes were let in")
	}
	for i := range wire.InitialHeaders + 1 {
		if err := e.Charge(&wire.Frame{Kind: wire.Message}, eager); (err == nil) != (i < wire.InitialHeaders) {
			t.Errorf("message %d: %v", i, err)
		}
	}
}
