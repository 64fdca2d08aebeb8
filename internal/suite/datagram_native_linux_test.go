//go:build !portable

package suite

import (
	"cmp"
	"os/exec"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// A queue that the link hardly empties fills the socket, so that sends have to wait.
func TestDatagramsWaitForRoom(t *testing.T) {
	if testenv.ClearEnv(t); !testenv.InNetNS(t) {
		return
	}
	tc := func(command string) {
		out, err := exec.CommandContext(t.Context(), testenv.Program(t, "tc"), strings.Fields(command)...).CombinedOutput()
		testenv.Need(t, err == nil, "needs the queueing discipline tbf: "+string(out))
	}
	tc("qdisc add dev lo root tbf rate 8kbit burst 128k limit 64m")
	n, _ := kind{datagramFabrics[0], weft.DGRAM}.facing(t, setup{})
	const count = 300
	buf := make([]byte, 60_000)
	for i := range uint64(count) {
		n.send(t, weft.Op{Buf: buf, Flags: weft.Inject, Context: i})
	}
	wantFailure(t, n.Send(cancelOnWait(t), n.peer, 0, buf), weft.ErrCanceled, false)
	if s := n.Stats(); s.LinkStalls == 0 || s.SentMessages >= count {
		t.Fatalf("no send had to wait: %+v", s)
	}
	tc("qdisc delete dev lo root")
	for i, c := range n.succeed(t, count) {
		wantEqual(t, "context", c.Context, uint64(i))
	}
}

func TestMulticastGroupsOnOnePortStayApart(t *testing.T) {
	if testenv.ClearEnv(t); !testenv.InNetNS(t) {
		return
	}
	plugDatagrams(t)
	s := setup{info: weft.Info{Caps: weft.CapMsg | weft.CapMulticast}}
	sender := datagramsAt("udp://192.0.2.1:0").open(t, s)
	for _, own := range []string{"udp://192.0.2.1:0", "udp://192.0.2.1:7000", "udp://0.0.0.0:7000", "udp://:7000"} {
		t.Log(own)
		n := datagramsAt(own).open(t, s)
		one, two := parse(t, "udp://239.1.2.3:7000"), parse(t, "udp://239.1.2.4:7000")
		left := must(n.Join(one, weft.Recv))(t)
		must(n.Join(two, weft.Recv))(t)
		check(t, left.Close())
		for _, group := range []weft.Address{one, two} {
			check(t, sender.Send(bounded(t), must(sender.Join(group, weft.Send))(t).Peer(), 0, []byte(group.String())))
		}
		wantBytes(t, must(n.Recv(bounded(t), weft.AnyPeer, 0, make([]byte, 64)))(t).Buf, []byte(two.String()))
		check(t, n.Close())
	}
}

func TestDatagramsDoNotAllocate(t *testing.T) {
	eachDGRAM(t, func(t *testing.T, k kind) {
		a, b := k.open(t, setup{}), k.open(t, setup{})
		a.peer, b.peer = a.meet(t, b), b.meet(t, a)
		ctx, got := bounded(t), make([]weft.Completion, 1)
		data, buf := payload(1, 1000), make([]byte, 1000)
		pieces := halves(data)
		reap := func(n *node) error { return cmp.Or(errorOf(n.cq.Wait(ctx, got)), got[0].Err) }
		wantNoAllocation(t, func() error {
			return cmp.Or(b.PostRecv(&weft.Op{Buf: buf}), a.PostSend(&weft.Op{Peer: a.peer, Bufs: pieces}), reap(b), reap(a),
				b.Send(ctx, b.peer, 0, data), errorOf(a.Recv(ctx, weft.AnyPeer, 0, buf)))
		})
		wantBytes(t, buf, data)
	})
}
