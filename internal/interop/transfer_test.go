package interop

import (
	"fmt"
	"strings"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A pair is Weft and the real library, each the other's peer.
type pair struct {
	n    *node
	c    *program
	peer weft.Peer
}

// A transfer describes one message. How is as in testdata/peer.c.
type transfer struct {
	how  string
	size int
}

func (x transfer) has(letter string) bool { return strings.Contains(x.how, letter) }

// seed is the tag of a tagged transfer, and uses all 64 bits.
func (x transfer) seed() uint64 { return 0xf1e2d3c4<<32 | uint64(x.size) }

func (x transfer) op(peer weft.Peer) weft.Op {
	op := weft.Op{Peer: peer}
	if x.has("t") {
		op.Flags, op.Tag = weft.Tagged, x.seed()
	}
	if x.has("d") {
		op.Flags, op.Data = op.Flags|weft.RemoteData, ^x.seed()
	}
	if x.has("c") {
		op.Flags |= weft.DeliveryComplete
	}
	return op
}

func (x transfer) sendCommand() string {
	return fmt.Sprintf("send %s %d %d %d", x.how, x.seed(), ^x.seed(), x.size)
}

func (p pair) weftSends(x transfer) {
	p.n.t.Helper()
	op := x.op(p.peer)
	op.Buf = pattern(x.seed(), x.size)
	p.n.send(op)
}

// cReceives also sees Weft's send to its end.
func (p pair) cReceives(x transfer) {
	p.n.t.Helper()
	op := x.op(p.peer)
	p.c.ask(fmt.Sprintf("recv %s %d %d", x.how, x.seed(), x.size+1), "ok")
	p.c.tell("received")
	p.n.reap(0, nil)
	p.c.want(fmt.Sprintf("received %d %d %d intact", op.Tag, op.Data, x.size))
}

// weftReceives also sees C's send to its end.
func (p pair) weftReceives(x transfer) {
	t, sent := p.n.t, x.op(p.peer)
	t.Helper()
	p.c.tell("sent")
	op := weft.Op{Buf: make([]byte, x.size+1), Tag: sent.Tag, Flags: sent.Flags & weft.Tagged}
	msg := expect.Value(p.n.RecvOp(expect.Context(t), &op))(t)
	wantBytes(t, msg.Buf, pattern(x.seed(), x.size))
	if msg.Tag != sent.Tag || msg.Data != sent.Data || (msg.Flags^sent.Flags)&(weft.Tagged|weft.RemoteData) != 0 ||
		p.peer != weft.AnyPeer && msg.From != p.peer {
		t.Fatalf("%+v: got tag %#x, data %#x, flags %v, from %#x", x, msg.Tag, msg.Data, msg.Flags, msg.From)
	}
	p.c.want("sent")
}

func (p pair) toC(x transfer) {
	p.n.t.Helper()
	p.weftSends(x)
	p.cReceives(x)
}

func (p pair) toWeft(x transfer) {
	p.n.t.Helper()
	p.c.ask(x.sendCommand(), "ok")
	p.weftReceives(x)
}

// The sizes lie on both sides of the points at which either library changes its method.
var sizes = []int{0, 1, 64, 65, 128, 129, 4096, 8192, 8193, 9000, 16384, 16385, 65536, 256<<10 + 1}

// sweep sends each size both ways, in each of the given manners.
func (p pair) sweep(hows ...string) {
	p.n.t.Helper()
	transfers := []transfer{{hows[len(hows)-1], 5<<20 + 3}}
	for _, how := range hows {
		for _, size := range sizes {
			transfers = append(transfers, transfer{how, size})
		}
	}
	for _, x := range transfers {
		p.toC(x)
		p.toWeft(x)
	}
}
