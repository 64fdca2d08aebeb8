//go:build unix

package suite

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestLeastRecentlyUsedIdleConnectionMakesRoom(t *testing.T) {
	const spokes = hubLimit + 4
	faultBusy(t, faultKinds(t, weft.RDM), func(t *testing.T, k kind) {
		for name, way := range map[string]struct {
			listed      bool
			first, back func(*hub, int)
		}{
			"dialing":             {true, (*hub).sendTo, (*hub).hearFrom},
			"called_by_listed":    {true, (*hub).hearFrom, (*hub).sendTo},
			"called_by_strangers": {false, (*hub).hearFrom, (*hub).sendTo},
		} {
			t.Run(name, func(t *testing.T) {
				h := newHub(t, k, limitedSetup)
				for range spokes {
					if i := h.addPlain(); way.listed {
						h.list(i)
					}
				}
				var recent []int
				use := func(how func(*hub, int), order ...int) {
					for _, i := range order {
						how(h, i)
						recent = append(slices.DeleteFunc(recent, func(other int) bool { return other == i }), i)
						h.awaitConnected(recent[max(len(recent)-hubLimit, 0):])
					}
				}
				use(way.first, 0, 1, 2, 3, 4, 5, 6, 7, 0)
				use(way.back, 2) // so the oldest connections are not the least recently used
				use(way.first, 8, 9, 10, 11)
				use(way.back, 1, 3, 4, 5, 6, 7, 0, 2, 8, 9, 10, 11) // each has been put to rest by then
				use(way.first, 1, 3, 4, 5)
				h.wantNoDepartures()
				wantEqual(t, "failures", h.Stats().Failures, 0)
			})
		}
	})
}

// A churn is traffic in bursts between a hub and spokes that are picked at random.
// Each direction has one burst under way, so there is always an idle connection.
type churn struct{ spokes, bursts int }

const churnBurst = 3

func churnMessage(serial uint64) []byte {
	return faultPattern(serial, []int{0, small, 4 << 10, small, 300 << 10}[serial%5])
}

// order returns the spoke of each burst. All have equally many.
func (c churn) order(seed uint64) []int {
	order := rand.New(rand.NewPCG(seed, 1)).Perm(c.spokes * c.bursts)
	for i := range order {
		order[i] %= c.spokes
	}
	return order
}

// send sends one direction's bursts, each from the node and to the peer that route gives for its spoke.
func (c churn) send(ctx context.Context, seed uint64, route func(spoke int) (*node, weft.Peer)) error {
	serials := make([]uint64, c.spokes)
	for _, spoke := range c.order(seed) {
		n, peer := route(spoke)
		for range churnBurst {
			serial := serials[spoke]
			serials[spoke]++
			if err := n.PostSend(&weft.Op{Peer: peer, Buf: churnMessage(serial), Tag: uint64(spoke), Data: serial, Flags: weft.Tagged | weft.RemoteData}); err != nil {
				return err
			}
		}
		for range churnBurst {
			var done [1]weft.Completion
			if _, err := n.cq.Wait(ctx, done[:]); err != nil || done[0].Err != nil {
				return errors.Join(err, done[0].Err)
			}
		}
	}
	return nil
}

// receive takes the messages of one spoke's tag. It names no source, which would keep the connection from being idle.
func (c churn) receive(ctx context.Context, n *node, spoke int, from weft.Peer) error {
	buf := make([]byte, 300<<10)
	for serial := range uint64(c.bursts * churnBurst) {
		msg, err := n.Recv(ctx, weft.AnyPeer, uint64(spoke), buf)
		if err != nil {
			return err
		} else if msg.Data != serial || msg.From != from || !slices.Equal(msg.Buf, churnMessage(serial)) {
			return fmt.Errorf("spoke %d: got message %d of %d bytes from %v, want %d from %v", spoke, msg.Data, msg.Len, msg.From, serial, from)
		}
	}
	return nil
}

// run plays the hub's side or the spokes'.
func (c churn) run(t *testing.T, seed uint64, route func(spoke int) (*node, weft.Peer)) {
	ctx, cancel := context.WithCancelCause(bounded(t))
	defer cancel(nil)
	inParallel(t, c.spokes+1, func(i int) error {
		var err error
		if i == c.spokes {
			err = c.send(ctx, seed, route)
		} else {
			n, peer := route(i)
			err = c.receive(ctx, n, i, peer)
		}
		if err != nil {
			cancel(err) // so that the rest do not wait in vain
		}
		return nil
	})
	check(t, context.Cause(ctx))
}

func TestNothingIsLostOrReorderedAmongMorePeersThanTheLimit(t *testing.T) {
	faultBusy(t, faultKinds(t, weft.RDM), func(t *testing.T, k kind) {
		traffic := churn{spokes: 2 * hubLimit, bursts: faultScale(20, 5)}
		c := spawn(t, func(parent *childPipe) {
			addr, spokes := childHear[weft.Address](parent), make([]*node, traffic.spokes)
			for i := range spokes {
				spokes[i] = faultDial(t, k, setup{}, addr).watched(t)
				childTell(parent, spokes[i].Addr())
			}
			parent.await()
			traffic.run(t, 1, func(i int) (*node, weft.Peer) { return spokes[i], spokes[i].peer })
			for _, n := range spokes {
				wantEqual(t, "shutdown events at a spoke", n.departures(), 0)
			}
			parent.proceed()
		})
		n, handles := k.open(t, limitedSetup()).watched(t), make([]weft.Peer, traffic.spokes)
		childTell(c.childPipe, n.Addr())
		for i := range handles {
			handles[i] = must(n.AddressVector().Insert(childHear[weft.Address](c.childPipe)))(t)
		}
		c.proceed()
		traffic.run(t, 2, func(i int) (*node, weft.Peer) { return n, handles[i] })
		c.await()
		wantEqual(t, "shutdown events at the hub", n.departures(), 0)
		n.awaitStats(t, "the hub is within its limit", func(s weft.Stats) bool { return len(s.Peers) <= hubLimit })
	})
}
