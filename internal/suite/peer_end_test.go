//go:build unix

package suite

import (
	"context"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

func wantEnd(t *testing.T, ctx context.Context, cause error) { //nolint:revive // the context is what is tested
	t.Helper()
	eventually(t, "the peer's context has ended", func() bool { return ctx.Err() != nil })
	wantError(t, context.Cause(ctx), cause)
}

func TestPeerContextEndsAfterTheLastMessage(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s, c := k.pair(t, setup{}, setup{})
		if k.typ == weft.RDM {
			wantEnd(t, s.PeerContext(s.peer), weft.ErrNotConnected)
			check(t, s.AddressVector().Remove(s.peer))
			s.watched(t)
		}
		for range 3 {
			check(t, c.Send(bounded(t), c.peer, 1, nil))
		}
		from := s.expect(t, 1, nil).From
		ctx := s.PeerContext(from)
		check(t, c.Close())
		if k.typ == weft.RDM {
			awaitEvent(t, s.eq, weft.EventConnected)
		}
		awaitEvent(t, s.eq, weft.EventShutdown)
		s.expect(t, 1, nil)
		last := must(s.Probe(bounded(t), weft.AnyPeer, 1, 0))(t)
		check(t, ctx.Err())
		must(last.Recv(bounded(t), nil))(t)
		wantError(t, context.Cause(ctx), weft.ErrShutdown)
		wantError(t, s.PeerContext(from).Err(), context.Canceled)
	})
}

func TestPeerContextIsOneIncarnations(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, c := k.connectedTo(t, k.fixed(t))
		addr, first := c.Addr(), s.PeerContext(s.peer)
		check(t, c.Send(bounded(t), c.peer, 7, nil))
		check(t, c.Close())
		next := k.open(t, setup{info: weft.Info{Src: addr}})
		wantEqual(t, "handle", s.call(t, next), s.peer)
		second := s.PeerContext(s.peer)
		check(t, first.Err())
		s.expect(t, 7, nil)
		wantEnd(t, first, weft.ErrShutdown)
		check(t, second.Err())
		check(t, s.Close())
		wantError(t, second.Err(), context.Canceled)
	})
}

func TestReplyWithAMessagesContextDoesNotReachTheSuccessor(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, c := k.connectedTo(t, k.fixed(t))
		addr := c.Addr()
		check(t, c.Send(bounded(t), c.peer, 7, nil))
		check(t, c.Send(bounded(t), c.peer, 7, nil))
		first := must(s.Probe(bounded(t), weft.AnyPeer, 7, 0))(t)
		check(t, first.Context().Err())
		check(t, c.Close())
		next := k.open(t, setup{info: weft.Info{Src: addr}})
		wantEqual(t, "handle", s.call(t, next), s.peer)
		second := must(s.Probe(bounded(t), weft.AnyPeer, 7, 0))(t)
		wantEqual(t, "context", second.Context(), first.Context())
		wantEnd(t, second.Context(), weft.ErrShutdown)
		wantError(t, s.Send(second.Context(), second.From, 8, nil), context.Canceled)
		check(t, s.Send(bounded(t), s.peer, 8, []byte("next")))
		next.expect(t, 8, []byte("next"))
	})
}

func TestPeerContextOutlastsARest(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, first, second := k.open(t, setup{config: weft.Config{MaxPeers: 1}}), k.open(t, setup{}), k.open(t, setup{})
		handle := s.call(t, first)
		ctx := s.PeerContext(handle)
		s.call(t, second)
		wantEqual(t, "handle", s.call(t, first), handle)
		s.call(t, second)
		check(t, ctx.Err())
		check(t, s.Disconnect(handle))
		wantError(t, context.Cause(ctx), weft.ErrConnAborted)
	})
}

func TestDisconnectFailsWhatIsPendingWithOnePeer(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		s, c := k.connected(t)
		check(t, c.Send(bounded(t), c.peer, 9, payload(1, 500)))
		c.recv(t, weft.Op{Peer: c.peer, Tag: faultNever, Flags: weft.Tagged})
		s.recv(t, weft.Op{Peer: s.peer, Tag: faultNever, Flags: weft.Tagged})
		s.send(t, weft.Op{Buf: make([]byte, large), Tag: 9, Flags: weft.Tagged})
		flush(t, c, s)
		ctx := s.PeerContext(s.peer)
		check(t, s.Disconnect(s.peer))
		for _, done := range s.reap(t, 2) {
			wantError(t, done.Err, weft.ErrConnAborted)
		}
		wantError(t, context.Cause(ctx), weft.ErrConnAborted)
		wantEqual(t, "budget", s.Stats().BudgetUsed, 0)
		wantError(t, c.reap(t, 1)[0].Err, weft.ErrConnReset)
		if k.typ == weft.RDM {
			flush(t, c, s)
			bystander := k.open(t, setup{})
			kept := s.PeerContext(s.call(t, bystander))
			check(t, s.Disconnect(s.peer))
			check(t, s.Disconnect(s.peer))
			s.call(t, bystander)
			check(t, kept.Err())
		}
	})
}

func TestWatchIdleNoticesAFrozenPeer(t *testing.T) {
	faultAtOnce(t, faultKinds(t, weft.RDM), func(t *testing.T, k kind) {
		frozen := spawn(t, func(parent *childPipe) {
			c := k.open(t, setup{})
			check(t, c.Send(bounded(t), must(c.Peer(childHear[string](parent)))(t), 1, nil))
			parent.proceed()
			parent.await()
		})
		s := k.open(t, setup{config: weft.Config{WatchIdle: true, PeerTimeout: time.Second}})
		idle := s.PeerContext(s.call(t, k.open(t, setup{})))
		childTell(frozen.childPipe, s.Addr().String())
		ctx := s.PeerContext(s.expect(t, 1, nil).From)
		frozen.await()
		frozen.stop()
		wantEnd(t, ctx, weft.ErrTimedOut)
		check(t, idle.Err())
		frozen.kill()
	})
}
