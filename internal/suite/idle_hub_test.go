//go:build unix

package suite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
)

// hubLimit is the MaxPeers of a hub, the endpoint that has more peers than that.
const hubLimit = 8

// A spokeVerb is what a spoke, one of a hub's peers, can be told to do.
type spokeVerb int

const (
	spokeOpen        spokeVerb = iota // and tell its address
	spokeSend                         // its name to the hub, and tell the outcome
	spokeReceive                      // its name from the hub
	spokeReceiveLong                  // a long message from the hub
	spokePostSend                     // of a long message
	spokePostRecv                     // directed at the hub
	spokeReap                         // what it has posted
	spokeCount                        // its shutdown events
)

type spokeOrder struct {
	Verb            spokeVerb
	Spoke           int
	Hub             weft.Address
	Src, Advertised weft.Address
}

func spokeName(i int) []byte { return fmt.Append(nil, "spoke ", i) }

// runSpokes carries out orders until it is killed. A spoke inserts the hub's address
// only if it speaks first, and otherwise keeps the handle that the hub's first message came from.
func runSpokes(parent *childPipe, k kind) {
	var spokes []*node
	for t := parent.t; ; {
		order := childHear[spokeOrder](parent)
		if order.Verb == spokeOpen {
			n := k.open(t, setup{info: weft.Info{Src: order.Src}, config: weft.Config{Advertise: order.Advertised}}).watched(t)
			spokes = append(spokes, n)
			childTell(parent, n.Addr())
			continue
		}
		n, name := spokes[order.Spoke], spokeName(order.Spoke)
		switch order.Verb {
		case spokeSend:
			if n.peer == weft.AnyPeer {
				n.peer = must(n.AddressVector().Insert(order.Hub))(t)
			}
			childTell(parent, faultOutcomeOf(t, n.Send(bounded(t), n.peer, 0, name)))
			continue
		case spokeCount:
			childTell(parent, n.departures())
			continue
		case spokeReceive:
			from := n.expect(t, 0, name).From
			if n.peer == weft.AnyPeer {
				n.peer = from
			}
			wantEqual(t, "the hub's handle", from, n.peer)
		case spokeReceiveLong:
			n.expect(t, faultLast, faultPattern(1, large))
		case spokePostSend:
			n.send(t, weft.Op{Buf: faultPattern(1, large), Tag: faultLast, Flags: weft.Tagged})
		case spokePostRecv:
			n.recv(t, weft.Op{Peer: n.peer, Tag: faultLast, Flags: weft.Tagged})
		case spokeReap:
			n.succeed(t, 1)
		}
		parent.proceed()
	}
}

// departures takes n's events, and counts those that tell of a peer that has left.
func (n *node) departures() (count int) {
	events := make([]weft.Event, 1024)
	for _, event := range events[:n.eq.Poll(events)] {
		if event.Kind == weft.EventShutdown {
			count++
		}
	}
	return count
}

// A hub is an endpoint whose spokes are in a child.
type hub struct {
	*node
	t       *testing.T
	spokes  *child
	bound   weft.Address   // where it listens
	addrs   []weft.Address // by spoke
	handles []weft.Peer    // by spoke; AnyPeer until it has been listed or has called
}

// newHub spawns, so it must come first in a test.
func newHub(t *testing.T, k kind, s func() setup) *hub {
	h := &hub{t: t, spokes: spawn(t, func(parent *childPipe) { runSpokes(parent, k) })}
	own := s()
	h.node = k.open(t, own).watched(t)
	if h.bound = own.info.Src; h.bound == (weft.Address{}) {
		h.bound = h.Addr()
	}
	return h
}

func limitedSetup() setup { return setup{config: weft.Config{MaxPeers: hubLimit}} }

// add opens a spoke at src that gives out advertised, either of which may be zero, and returns its number.
func (h *hub) add(src, advertised weft.Address) int {
	childTell(h.spokes.childPipe, spokeOrder{Verb: spokeOpen, Src: src, Advertised: advertised})
	h.addrs, h.handles = append(h.addrs, childHear[weft.Address](h.spokes.childPipe)), append(h.handles, weft.AnyPeer)
	return len(h.addrs) - 1
}

func (h *hub) addPlain() int { return h.add(weft.Address{}, weft.Address{}) }

// list inserts a spoke's address.
func (h *hub) list(i int) {
	h.handles[i] = must(h.AddressVector().Insert(h.addrs[i]))(h.t)
}

func (h *hub) tell(i int, verb spokeVerb) {
	childTell(h.spokes.childPipe, spokeOrder{Verb: verb, Spoke: i, Hub: h.bound})
}

// have waits for a spoke to do something that has no result.
func (h *hub) have(i int, verb spokeVerb) {
	h.t.Helper()
	h.tell(i, verb)
	h.spokes.await()
}

// sendTo gets a message to a spoke, which it lists unless it has a handle on it.
func (h *hub) sendTo(i int) {
	h.t.Helper()
	if h.handles[i] == weft.AnyPeer {
		h.list(i)
	}
	if err := h.Send(bounded(h.t), h.handles[i], 0, spokeName(i)); err != nil {
		h.t.Fatalf("to spoke %d: %v", i, err)
	}
	h.have(i, spokeReceive)
}

// hearFrom gets a message from a spoke, which must keep the handle that it has.
func (h *hub) hearFrom(i int) {
	h.t.Helper()
	h.tell(i, spokeSend)
	if outcome := childHear[faultOutcome](h.spokes.childPipe); !outcome.ok() {
		h.t.Fatalf("from spoke %d: %s", i, outcome.Text)
	}
	from := h.expect(h.t, 0, spokeName(i)).From
	if h.handles[i] == weft.AnyPeer {
		h.handles[i] = from
	}
	wantEqual(h.t, "the spoke's handle", from, h.handles[i])
}

// awaitConnected waits until the hub's connections are those to the given spokes.
func (h *hub) awaitConnected(spokes []int) {
	h.t.Helper()
	want := slices.Sorted(slices.Values(spokes))
	var got []int
	defer func() {
		if !slices.Equal(got, want) {
			h.t.Logf("connected to the spokes %v", got)
		}
	}()
	h.awaitStats(h.t, fmt.Sprint("connected to the spokes ", want), func(s weft.Stats) bool {
		got = got[:0]
		for _, peer := range s.Peers {
			got = append(got, slices.Index(h.addrs, peer.Addr))
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
}

// wantNoDepartures checks that nobody has been told of a peer that has left.
func (h *hub) wantNoDepartures() {
	h.t.Helper()
	wantEqual(h.t, "shutdown events at the hub", h.departures(), 0)
	for i := range h.addrs {
		h.tell(i, spokeCount)
		wantEqual(h.t, "shutdown events at a spoke", childHear[int](h.spokes.childPipe), 0)
	}
}
