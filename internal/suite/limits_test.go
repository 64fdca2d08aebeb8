//go:build unix

package suite

import (
	"io"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

// keepBusy keeps the connection to n's peer from counting as idle.
func (n *node) keepBusy(t *testing.T) {
	n.recv(t, weft.Op{Peer: n.peer, Tag: faultNever, Flags: weft.Tagged})
}

func TestPeerLimitRefusesBothWaysUntilOneLeaves(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		var log record
		first, full := k.pair(t, setup{}, setup{config: weft.Config{MaxPeers: 1, Logger: log.logger()}})
		flush(t, first, full)
		full.keepBusy(t)
		late := faultDial(t, k, setup{}, full.Addr())
		toLate := full.meet(t, late)
		wantMention(t, late.Send(bounded(t), late.peer, 0, nil), weft.ErrConnRefused, "limit of peers")
		wantMention(t, full.Send(bounded(t), toLate, 0, nil), weft.ErrBusy, "limit of 1 peers")
		check(t, full.PostRecv(&weft.Op{Peer: toLate}))
		wantError(t, full.reap(t, 1)[0].Err, weft.ErrBusy)
		wantEqual(t, "refusals", full.Stats().Refusals, 1)
		log.awaitLine(t, "WARN", "request refused", "limit of peers")
		flush(t, full, first)

		check(t, first.Close())
		wantError(t, full.reap(t, 1)[0].Err, weft.ErrShutdown)
		full.awaitStats(t, "the first has left", func(s weft.Stats) bool { return len(s.Peers) == 0 })
		flush(t, late, full)
		full.wantNoMessage(t, 0)
	})
}

func TestDialsCrossAtThePeerLimit(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		one := setup{config: weft.Config{MaxPeers: 1, AuthKey: theKey}}
		for range 20 {
			a, b := k.pair(t, one, one)
			ctx, nodes := bounded(t), []*node{a, b}
			inParallel(t, 2, func(i int) error { return nodes[i].Send(ctx, nodes[i].peer, 0, nil) })
			for _, n := range nodes {
				n.expect(t, 0, nil)
				n.awaitStats(t, "one connection is left", func(s weft.Stats) bool { return len(s.Peers) == 1 })
			}
		}
	})
}

func TestPeerLimitComesFromTheEnvironmentUnlessSet(t *testing.T) {
	t.Setenv("FI_WEFT_MAX_PEERS", "1")
	eachRDM(t, func(t *testing.T, k kind) {
		for limit, want := range map[int]error{0: weft.ErrConnRefused, 2: nil, -1: nil} {
			a, b := k.pair(t, setup{}, setup{config: weft.Config{MaxPeers: limit}})
			flush(t, a, b)
			b.keepBusy(t)
			wantError(t, k.knock(t, weft.Config{}, b.Addr()), want)
		}
	})
}

func TestPassiveEndpointLimitsUnansweredRequests(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		listener, eq := k.listen(t, setup{config: weft.Config{MaxPeers: 1}})
		for range 2 {
			faultDial(t, k, setup{}, listener.Addr())
			request := awaitEvent(t, eq, weft.EventRequest).Request
			wantMention(t, k.knock(t, weft.Config{}, listener.Addr()), weft.ErrConnRefused, "limit")
			check(t, k.bind(t, setup{}).Accept(request, nil))
		}
	})
}

func TestOldestSilentCallerMakesWay(t *testing.T) {
	faultInTurn(t, faultKindsWith(t, kind.hasSocket, weft.RDM), func(t *testing.T, k kind) {
		dir := faultSocketDir(t)
		n := k.open(t, setup{config: weft.Config{MaxHandshakes: 2, SHMDir: dir, PeerTimeout: time.Hour}})
		oldest := k.callSilently(t, n.Addr(), dir)
		k.callSilently(t, n.Addr(), dir)
		n.awaitStats(t, "two callers wait", func(s weft.Stats) bool { return s.Handshakes == 2 && s.Refusals == 0 })
		check(t, k.knock(t, weft.Config{SHMDir: dir}, n.Addr()))
		check(t, oldest.SetReadDeadline(time.Now().Add(patience)))
		must(io.ReadAll(oldest))(t)
		s := n.Stats()
		wantEqual(t, "handshakes and refusals", [2]int{s.Handshakes, int(s.Refusals)}, [2]int{1, 1})
	})
}
