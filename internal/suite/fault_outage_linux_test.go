package suite

import (
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// faultDropInbound loses what comes over the main cable, and tells neither end.
func faultDropInbound(t *testing.T) (heal func()) {
	return faultFilter(t, "filter", "input", "iifname near drop")
}

func faultDropAll(t *testing.T) (heal func()) {
	in, out := faultDropInbound(t), faultFilter(t, "filter", "output", "oifname near drop")
	return func() {
		in()
		out()
	}
}

func TestFaultLinkThatDropsEverythingFailsOperationsUntilItHeals(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		near, far := k.at(t, faultMainCable.Near, 0), k.at(t, faultMainCable.Far, 0)
		// The child never gives up, so it still has the old connection when the new one comes.
		c := spawnFar(t, func(parent *childPipe) {
			for {
				n := parent.link(far, faultUntimed)
				childTell(parent, n.expose(t, weft.Bytes(make([]uint64, 1))))
				go faultEcho(t.Context(), n.Endpoint)
				parent.await()
			}
		})
		s := faultImpatient
		s.config.Linger = faultLinger
		n := c.link(near, s)
		region := childHear[weft.RemoteRegion](c.childPipe)
		for _, drop := range []func(*testing.T) func(){faultDropAll, faultDropInbound} {
			heal, start := drop(t), time.Now()
			count := faultPostWaiters(t, n, region)
			if k.typ == weft.RDM {
				faultServesNewcomer(t, near, n)
			}
			for _, done := range n.reap(t, count) {
				faultCheckTimedOut(t, done.Err, start)
			}
			if k.typ == weft.RDM {
				wantFailure(t, n.Send(bounded(t), n.peer, 0, []byte("dialed in vain")), weft.ErrTimedOut, false)
			}
			if heal(); k.typ == weft.MSG {
				wantError(t, awaitEvent(t, n.eq, weft.EventShutdown).Err, weft.ErrTimedOut)
				c.proceed()
				n = c.link(near, s)
				region = childHear[weft.RemoteRegion](c.childPipe)
			}
			faultCheckEcho(t, n, "healed")
			check(t, n.Read(bounded(t), n.peer, region, 0, make([]byte, 8)))
			n.wantQuiet(t)
		}
		faultDropAll(t)
		n.send(t, weft.Op{Flags: weft.Inject | weft.Silent})
		wantError(t, faultCloseWithinLinger(t, n), weft.ErrIO)
	})
}

func TestFaultOutageWithinTheTimeoutLosesNothing(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		c := spawnFar(t, func(parent *childPipe) {
			childTell(parent, faultServeEcho(t, k.at(t, faultMainCable.Far, 0)))
		})
		server, ctx, near := childHear[weft.Address](c.childPipe), bounded(t), k.at(t, faultMainCable.Near, 0)
		connected, dialing := near.client(t, setup{}, server), near.client(t, faultUntimed, server)
		check(t, connected.echo(ctx, nil))
		heal := faultDropAll(t)
		first := inBackground(func() error { return connected.echo(ctx, faultPattern(1, large)) })
		second := inBackground(func() error { return dialing.echo(ctx, payload(2, small)) })
		time.Sleep(faultTimeout / 2)
		heal()
		check(t, first())
		check(t, second())
	})
}

// A host that loses power closes no connection, so the old one still looks good.
func TestFaultRebootedPeerIsNotMistakenForItsEarlierSelf(t *testing.T) {
	faultEachNetwork(t, func(t *testing.T, k kind) {
		near, far := k.at(t, faultMainCable.Near, 7000), k.at(t, faultMainCable.Far, 7000)
		boot := func() (*child, weft.RemoteRegion) {
			c := spawnFar(t, func(parent *childPipe) {
				n := faultDial(t, far, faultUntimed, parse(t, near.address))
				childTell(parent, n.expose(t, weft.Bytes(make([]uint64, 1))))
				go faultEcho(t.Context(), n.Endpoint)
				for {
					parent.await()
					check(t, n.Send(bounded(t), n.peer, faultGreeting, nil))
					childTell(parent, faultWaiting(t, n, faultNever))
				}
			})
			return c, childHear[weft.RemoteRegion](c.childPipe)
		}
		c, region := boot()
		n := faultDial(t, near, faultUntimed, parse(t, far.address))
		greet := func() {
			c.proceed()
			wantEqual(t, "the child has a message for an earlier life", childHear[bool](c.childPipe), false)
			wantEqual(t, "the greeting's source", n.expect(t, faultGreeting, nil).From, n.peer)
		}
		greet()
		for _, speaksFirst := range []bool{true, false} {
			c.stop()
			count, oldRegion := faultPostWaiters(t, n, region), region
			testenv.IP(t, "link del near")
			c.kill()
			if speaksFirst {
				c, region = boot()
				greet()
			} else {
				// The answer to a retransmission would end the old connection before the send is on it.
				heal := faultDropInbound(t)
				c, region = boot()
				n.send(t, weft.Op{Tag: faultNever, Flags: weft.Tagged | weft.TransmitComplete})
				count++
				heal()
			}
			for _, done := range n.reap(t, count) {
				wantError(t, done.Err, weft.ErrConnReset)
			}
			faultCheckEcho(t, n, "a new life")
			wantFailure(t, n.Write(bounded(t), n.peer, oldRegion, 0, []byte{1}), weft.ErrNoKey, false)
			greet()
		}
	}, weft.RDM)
}
