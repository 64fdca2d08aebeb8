//go:build unix

package suite

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
)

func (n *node) awaitStats(t testing.TB, what string, done func(weft.Stats) bool) (s weft.Stats) {
	t.Helper()
	eventually(t, what, func() bool {
		s = n.Stats()
		return done(s)
	})
	return s
}

// awaitStall waits until n's only connection is held up for the given reason, or for none.
func (n *node) awaitStall(t testing.TB, why string) weft.PeerStats {
	t.Helper()
	return n.awaitStats(t, "the stall is: "+why, func(s weft.Stats) bool {
		return len(s.Peers) == 1 && strings.Contains(s.Peers[0].Stall, why) && (why == "") == (s.Peers[0].Stall == "")
	}).Peers[0]
}

func TestStatsCountTrafficAndOutliveTheConnection(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		data, region := payload(1, size), b.expose(t, make([]byte, size))
		a.send(t, weft.Op{Buf: data, Flags: weft.Tagged})
		b.expect(t, 0, data)
		a.succeed(t, 1)
		check(t, a.Write(bounded(t), a.peer, region, 0, data))
		check(t, a.Read(bounded(t), a.peer, region, 0, data))
		region.Key++
		wantEqual(t, "a wrong key fails", a.Write(bounded(t), a.peer, region, 0, data[:1]) != nil, true)

		for n, want := range map[*node]weft.Traffic{
			a: {SentMessages: 2, SentBytes: 2 * uint64(size), ReceivedBytes: uint64(size)},
			b: {ReceivedMessages: 2, SentBytes: uint64(size), ReceivedBytes: 2 * uint64(size), RefusedAccesses: 1},
		} {
			s := n.Stats()
			p, got := s.Peers[0], s.Traffic
			if want := (weft.PeerStats{Peer: n.peer, Addr: must(n.PeerAddr(n.peer))(t), Path: must(n.Path(n.peer))(t), Traffic: got}); !reflect.DeepEqual(p, want) {
				t.Errorf("got %+v, want %+v", p, want)
			}
			wantEqual(t, "connects, reconnects, failures, refusals", [4]uint64{s.Connects, s.Reconnects, s.Failures, s.Refusals}, [4]uint64{1})
			const headers = 2000
			if got.SentBytes-want.SentBytes > headers || got.ReceivedBytes-want.ReceivedBytes > headers {
				t.Fatalf("got %+v, want the bytes of %+v and their headers", got, want)
			}
			want.SentBytes, want.ReceivedBytes, want.LinkStalls = got.SentBytes, got.ReceivedBytes, got.LinkStalls
			if p.Path.Provider == "verbs" {
				want.DeviceBytes = got.DeviceBytes
			}
			wantEqual(t, "traffic", got, want)
		}
		check(t, a.Close())
		wantEqual(t, "messages sent, after Close", a.Stats().SentMessages, 2)
		s := b.awaitStats(t, "the peer has left", func(s weft.Stats) bool { return len(s.Peers) == 0 })
		wantEqual(t, "messages received and failures", [2]uint64{s.ReceivedMessages, s.Failures}, [2]uint64{2, 0})
	})
}

func TestStatsShowWhatIsOutstanding(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		wantEqual(t, "peers before Enable", len(k.bind(t, setup{}).Stats().Peers), 0)
		a, b := k.pair(t, setup{}, faultBudgeted(8<<20))
		flush(t, a, b)
		idle := b.Stats()
		wantEqual(t, "budget", idle.Budget, 8<<20)
		b.recv(t, weft.Op{Tag: 9, Flags: weft.Tagged})
		b.recv(t, weft.Op{Tag: 9, Flags: weft.Tagged, Peer: b.peer})
		check(t, a.Send(bounded(t), a.peer, 1, make([]byte, 1000)))
		flush(t, a, b)
		s := b.Stats()
		wantEqual(t, "receives and messages", [3]int{s.PostedRecvs, s.Unexpected, s.Peers[0].Unexpected}, [3]int{2, 1, 1})
		wantEqual(t, "directed receives", s.Peers[0].DirectedRecvs, map[weft.EndpointType]int{weft.RDM: 1, weft.MSG: 2}[k.typ])
		if held := s.Peers[0].UnexpectedBytes; held < 1000 || held > 2000 {
			t.Fatalf("1000 bytes take %d", held)
		}

		data := payload(1, large)
		a.send(t, weft.Op{Buf: data, Tag: 2, Flags: weft.Tagged})
		p := a.awaitStall(t, "post a receive")
		wantEqual(t, "sends, queued, under way", [3]int{a.Stats().PostedSends, p.Queued, p.UnderWay}, [3]int{1, 0, 1})
		pending := must(b.Probe(bounded(t), weft.AnyPeer, 2, 0))(t)
		wantEqual(t, "messages, one of them claimed", b.Stats().Unexpected, 2)
		check(t, pending.Discard())
		b.expect(t, 1, make([]byte, 1000))
		a.succeed(t, 1)
		wantEqual(t, "under way", a.awaitStall(t, "").UnderWay, 0)
		s = b.Stats()
		wantEqual(t, "left over", [3]int{a.Stats().PostedSends, s.Unexpected, s.Peers[0].UnexpectedBytes}, [3]int{})
	})
}

func TestStatsExplainALackOfCredit(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const budget, count = 256 << 10, 800
		a, b := k.pair(t, setup{}, faultBudgeted(budget))
		for range count {
			a.send(t, weft.Op{Flags: weft.Tagged})
		}
		a.awaitStats(t, "all are queued or have arrived", func(s weft.Stats) bool {
			return s.Peers[0].Queued+b.Stats().Unexpected == count && b.Stats().BudgetUsed > budget/2
		})
		p := a.awaitStall(t, "out of credit")
		wantEqual(t, "stalls and queued sends", p.CreditStalls > 0 && p.Queued > 0, true)
		wantEqual(t, "within the budget", b.Stats().BudgetUsed <= budget, true)
		for range count {
			b.expect(t, 0, nil)
		}
		a.awaitStall(t, "")
		check(t, a.Close())
		b.awaitStats(t, "the budget is free", func(s weft.Stats) bool { return s.BudgetUsed == 0 })
	})
}

func TestStatsExplainAPeerThatIsNotReading(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		data := make([]byte, k.eager)
		region := b.expose(t, make([]byte, k.eager))
		thaw := k.freeze(t, b)
		a.send(t, weft.Op{})
		wantEqual(t, "peer", a.awaitStall(t, "connecting").Path, weft.Path{})
		wantEqual(t, "queued", a.Stats().Peers[0].Queued, 1)
		thaw()
		a.succeed(t, 1)
		flush(t, a, b)

		thaw = k.freeze(t, b)
		posted := 0
		for !strings.Contains(a.Stats().Peers[0].Stall, "link is full") {
			posted += a.clog(t, region, data)
		}
		thaw()
		a.succeed(t, posted)
		a.awaitStall(t, "")
	})
}

func TestStatsNamesInJSON(t *testing.T) {
	names := func(text []byte) string {
		var fields map[string]json.RawMessage
		check(t, json.Unmarshal(text, &fields))
		return strings.Join(slices.Sorted(maps.Keys(fields)), " ")
	}
	peer := weft.PeerStats{Addr: parse(t, "tcp://127.0.0.1:1"), Path: weft.Path{Provider: "tcp", PassedOver: "x"}, Stall: "y"}
	wantEqual(t, "endpoint", names(must(json.Marshal(weft.Stats{}))(t)), "budget budget_used connects credit_stalls device_bytes failures handshakes link_stalls "+
		"peers pin_failures posted_recvs posted_sends received_bytes received_messages reconnects refusals refused_accesses resent_packets sent_bytes sent_messages "+
		"stray_packets unexpected")
	wantEqual(t, "peer", names(must(json.Marshal(peer))(t)), "addr credit_stalls device_bytes directed_recvs link_stalls path peer pin_failures queued "+
		"received_bytes received_messages reconnects refused_accesses sent_bytes sent_messages stall under_way unexpected unexpected_bytes")
	wantEqual(t, "path", names(must(json.Marshal(peer.Path))(t)), "encrypted libfabric passed_over provider")
}
