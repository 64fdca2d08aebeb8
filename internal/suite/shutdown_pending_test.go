//go:build unix

package suite

import (
	"context"
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

// A setAside is a message that a probe or a claim has reserved.
type setAside struct {
	recv    func(buf []byte) (weft.Message, error)
	discard func() error
}

func setAsideByProbe(t *testing.T, n *node) setAside {
	pending := must(n.Probe(bounded(t), weft.AnyPeer, 0, 0))(t)
	return setAside{func(buf []byte) (weft.Message, error) { return pending.Recv(bounded(t), buf) }, pending.Discard}
}

func setAsideByClaim(t *testing.T, n *node) setAside {
	faultAwaitOffer(t, n, 0)
	check(t, n.look(t, 1, weft.Peek|weft.Claim).Err)
	redeem := func(buf []byte, flags weft.Flags) (weft.Message, error) {
		n.recv(t, weft.Op{Buf: buf, Context: 1, Flags: weft.Tagged | weft.Claim | flags})
		done := n.next(t, 1)
		return done.Message, done.Err
	}
	return setAside{
		func(buf []byte) (weft.Message, error) { return redeem(buf, 0) },
		func() error { return errorOf(redeem(nil, weft.Discard)) },
	}
}

// eachAsideAtShutdown runs test on a node that has set a child's long message aside
// and then shut down. The function sent waits for the outcome of the child's send.
func eachAsideAtShutdown(t *testing.T, test func(t *testing.T, n *node, message setAside, sent func() faultOutcome)) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		for name, reserve := range map[string]func(*testing.T, *node) setAside{"probe": setAsideByProbe, "claim": setAsideByClaim} {
			t.Run(name, func(t *testing.T) {
				c := spawn(t, func(parent *childPipe) {
					n := parent.link(k, faultUntimed)
					err := n.Send(bounded(t), n.peer, 0, faultPattern(1, large))
					wantEqual(t, "the send hung", errors.Is(err, context.DeadlineExceeded), false)
					childTell(parent, faultOutcomeOf(t, err))
				})
				n := c.link(k, faultUntimed)
				message := reserve(t, n)
				check(t, n.Shutdown(bounded(t)))
				test(t, n, message, func() faultOutcome { return childHear[faultOutcome](c.childPipe) })
			})
		}
	})
}

func TestMessageSetAsideIsReceivedAfterShutdown(t *testing.T) {
	eachAsideAtShutdown(t, func(t *testing.T, n *node, message setAside, sent func() faultOutcome) {
		wantBytes(t, must(message.recv(make([]byte, large)))(t).Buf, faultPattern(1, large))
		wantEqual(t, "the send", sent().Text, "success")
		check(t, n.Close())
	})
}

func TestMessageSetAsideIsDiscardedAfterShutdown(t *testing.T) {
	eachAsideAtShutdown(t, func(t *testing.T, n *node, message setAside, sent func() faultOutcome) {
		check(t, message.discard())
		wantEqual(t, "the send", sent().Text, "success")
		check(t, n.Close())
	})
}

func TestCloseAfterShutdownEndsTheSendOfAMessageSetAside(t *testing.T) {
	eachAsideAtShutdown(t, func(t *testing.T, n *node, _ setAside, sent func() faultOutcome) {
		check(t, n.Close())
		if outcome := sent(); !outcome.ok() {
			wantEqual(t, outcome.Text, outcome.Code, weft.ErrShutdown)
		}
	})
}
