package interop

import (
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// crossing returns a node with a send waiting on its dial, and a script whose
// address is higher or lower than the node's.
func crossing(t *testing.T, scriptHigher bool) (*node, *script, weft.Peer) {
	t.Helper()
	// Renewing each in turn also suits a system that counts its ports up.
	n, s := openRDM(t), newScript(t)
	for i := range 200 {
		switch {
		case (s.at.Compare(n.at()) > 0) == scriptHigher:
			peer := n.insert(s.at)
			n.send(weft.Op{Peer: peer, Buf: []byte("queued")})
			return n, s, peer
		case i%2 == 0:
			n = openRDM(t)
		default:
			s = newScript(t)
		}
	}
	t.Fatal("found no ports in that order")
	return nil, nil, 0
}

// wantSurvivor checks that the waiting send and later traffic use l.
func wantSurvivor(l *link, n *node, peer weft.Peer) {
	l.t.Helper()
	l.take(frame{payload: []byte("queued")})
	n.reap(0, nil)
	l.exchange(n, peer)
	n.wantNoCompletion()
}

func TestCrossingWonByWeft(t *testing.T) {
	n, s, peer := crossing(t, false)
	winner, private := s.called()
	loser := s.request(n)
	wantBytes(t, loser.wantAnswer(reject), s.card.bytes())
	loser.wantEnd()
	winner.write(s.acceptance(private))
	wantSurvivor(winner, n, peer)
}

func TestCrossingWonByPeer(t *testing.T) {
	n, s, peer := crossing(t, true)
	loser, _ := s.called()
	winner := s.connect(n)
	loser.wantEnd()
	wantSurvivor(winner, n, peer)
}

var refusals = map[string]func(l *link, private []byte){
	"reject": func(l *link, private []byte) { l.write(control(little, reject, private[:8])) },
	"EOF":    func(l *link, _ []byte) { expect.OK(l.t, l.CloseWrite()) },
}

func TestRefusalBeforeWinnersRequest(t *testing.T) {
	for name, refuse := range refusals {
		t.Run(name, func(t *testing.T) {
			n, s, peer := crossing(t, true)
			loser, private := s.called()
			refuse(loser, private)
			loser.wantEnd()
			wantSurvivor(s.connect(n), n, peer)
		})
	}
}

func TestRefusalWithNoRequestIsRetried(t *testing.T) {
	for name, refuse := range refusals {
		t.Run(name, func(t *testing.T) {
			n, s, peer := crossing(t, true)
			for range 3 {
				refuse(s.called())
			}
			wantSurvivor(s.answer(), n, peer)
		})
	}
}

func TestEndlessRejectsFailTheSend(t *testing.T) {
	t.Parallel() // the retries take two seconds
	n, s, _ := crossing(t, true)
	for range 12 {
		refusals["reject"](s.called())
	}
	n.reap(0, weft.ErrConnRefused)
}

func TestRestart(t *testing.T) {
	for _, role := range []string{"dialed", "accepted"} {
		t.Run(role, func(t *testing.T) {
			n, s := openRDM(t), newScript(t)
			peer := n.insert(s.at)
			var old *link
			if role == "dialed" {
				old = s.connect(n)
			}
			n.send(weft.Op{Peer: peer, Context: 1, Flags: weft.DeliveryComplete})
			if old == nil {
				old = s.answer()
			}
			old.want(frame{}.acked())

			wantBytes(t, s.request(n).wantAnswer(reject), s.card.bytes())
			old.send(tagged(5, []byte("last words")))
			old.sync()
			n.wantNoCompletion()

			s.card.pid++
			fresh := s.connect(n)
			old.wantEnd()
			n.reap(1, weft.ErrConnReset)
			fresh.exchange(n, peer)
			n.wantMessage(5, []byte("last words"))
		})
	}
}
