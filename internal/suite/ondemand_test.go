package suite

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

// socketsSince counts the sockets opened since before. Each connection within
// this process has two.
func socketsSince(before []string) int {
	return len(slices.DeleteFunc(filesSince(before), func(file string) bool { return !strings.Contains(file, " socket:") }))
}

// awaitConnections waits until the nodes have count connections among them, and,
// on a system where descriptors can be counted, just their sockets more than before.
func (k kind) awaitConnections(t testing.TB, before []string, count int, nodes ...*node) {
	t.Helper()
	sockets := 2 * count
	if k.oneSocket {
		sockets = 0
	}
	eventually(t, fmt.Sprint(count, " connections remain"), func() bool {
		ends := 0
		for _, n := range nodes {
			ends += len(n.Stats().Peers)
		}
		return ends == 2*count && (len(before) == 0 || socketsSince(before) == sockets)
	})
}

func TestFirstOperationConnects(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		a, b := k.open(t, setup{}), k.open(t, setup{})
		before := openFiles()
		a.peer = a.meet(t, b)
		a.wantQuiet(t)
		wantEqual(t, "sockets after the insert", socketsSince(before), 0)

		a.send(t, weft.Op{Buf: []byte("first"), Flags: weft.Tagged})
		b.expect(t, 0, []byte("first"))
		a.succeed(t, 1)
		k.awaitConnections(t, before, 1, a, b)
	})
}

func TestFirstOperationDoesNotWaitForThePeer(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		thaw := k.freeze(t, b)
		a.send(t, weft.Op{Buf: []byte("first"), Flags: weft.Tagged})
		a.wantQuiet(t)
		thaw()
		b.expect(t, 0, []byte("first"))
	})
}

func TestCrossingDialsLeaveOneConnection(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		crossDials(t, k, weft.Address.String, weft.Address.String)
	})
}

func TestCrossingDialsUnderOtherNames(t *testing.T) {
	k := kind{fabrics[0], weft.RDM}
	t.Run("one", func(t *testing.T) { crossDials(t, k, byHostName, weft.Address.String) })
	t.Run("both", func(t *testing.T) { crossDials(t, k, byHostName, byHostName) })
}

func byHostName(addr weft.Address) string {
	return strings.Replace(addr.String(), "127.0.0.1", "localhost", 1)
}

// crossDials has two fresh nodes, which know each other by the given names,
// send to each other at once, many times over.
func crossDials(t *testing.T, k kind, names ...func(weft.Address) string) {
	const rounds, count = 60, 8
	for round := 0; round < rounds && !t.Failed(); round++ {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			nodes := []*node{k.open(t, setup{}), k.open(t, setup{})}
			ctx, before := bounded(t), openFiles()
			for i, n := range nodes {
				n.peer = must(n.Peer(names[i](nodes[1-i].Addr())))(t)
			}
			inParallel(t, 2, func(i int) (err error) {
				n := nodes[i]
				for seq := range uint64(count) {
					err = errors.Join(err, n.PostSend(&weft.Op{Peer: n.peer, Data: seq, Flags: weft.RemoteData}))
				}
				return err
			})
			for _, n := range nodes {
				for seq := range uint64(count) {
					msg := must(n.RecvOp(ctx, &weft.Op{Peer: n.peer}))(t)
					wantEqual(t, "message", msg.Data, seq)
					wantEqual(t, "source", msg.From, n.peer)
				}
				n.succeed(t, count)
			}
			k.awaitConnections(t, before, 1, nodes[0], nodes[1])
			flush(t, nodes[0], nodes[1])
			flush(t, nodes[1], nodes[0])
		})
	}
}

func TestTwoNamesOfOnePeerShareAConnection(t *testing.T) {
	k := kind{fabrics[0], weft.RDM}
	a, b := k.pair(t, asTable, setup{})
	before, alias := openFiles(), must(a.Peer(byHostName(b.Addr())))(t)
	flush(t, a, b)
	check(t, a.Send(bounded(t), alias, 1, nil))
	wantEqual(t, "source", b.expect(t, 1, nil).From, b.peer)
	k.awaitConnections(t, before, 1, a, b)

	check(t, a.AddressVector().Remove(a.peer))
	check(t, b.Send(bounded(t), b.peer, 2, nil))
	wantEqual(t, "source", a.expect(t, 2, nil).From, alias)
}

func TestOperationThatTheTargetLacksFails(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, test := range []struct {
			caps       weft.Caps
			lacks, has weft.Flags
		}{
			{weft.CapMsg, weft.Tagged, weft.Untagged},
			{weft.CapTagged, weft.Untagged, weft.Tagged},
			{weft.CapMsg | weft.CapSend, weft.Untagged, 0},
		} {
			a, b := k.pair(t, setup{}, setup{info: weft.Info{Caps: test.caps}})
			for _, size := range []int{small, small, large} { // the first of them connects
				a.send(t, weft.Op{Buf: make([]byte, size), Context: 1, Flags: test.lacks})
				wantFailure(t, a.next(t, 1).Err, weft.ErrNotSupported, false)
			}
			if test.has != 0 {
				a.send(t, weft.Op{Flags: test.has})
				must(b.RecvOp(bounded(t), &weft.Op{Flags: test.has}))(t)
			}
		}
	})
}

func TestRequestForAMissingEndpointIsRefused(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		n := k.open(t, setup{})
		passive, _ := k.listen(t, setup{})
		vacant := k.vacant(t)
		for _, addr := range []weft.Address{vacant, passive.Addr()} {
			peer := must(n.AddressVector().Insert(addr))(t)
			n.send(t, weft.Op{Peer: peer, Context: 1})
			err := n.next(t, 1).Err
			wantFailure(t, err, weft.ErrConnRefused, false)
			wantMention(t, err, weft.ErrConnRefused, addr.String())
			wantFailure(t, errorOf(n.Recv(bounded(t), peer, 0, nil)), weft.ErrConnRefused, false)
		}
		connector := kind{k.fabric, weft.MSG}.bind(t, setup{})
		check(t, connector.Connect(n.Addr(), nil))
		wantError(t, awaitEvent(t, connector.eq, weft.EventFailed).Err, weft.ErrConnRefused)

		late := k.open(t, setup{info: weft.Info{Src: vacant}})
		n.peer = n.meet(t, late)
		flush(t, n, late)
	})
}

func TestRequestForAMissingContextIsRefused(t *testing.T) {
	eachOf(t, "tcp", func(t *testing.T, k kind) {
		n := k.open(t, setup{})
		addr, _ := n.Addr().AddrPort()
		for context, want := range []wire.Hello{{Step: wire.Accept}, {Step: wire.Reject, Reason: wire.NoContext}} {
			conn := must(new(net.Dialer).DialContext(bounded(t), "tcp", addr.String()))(t)
			card := wire.Card{Nonce: 1, Name: k.vacant(t).String()}
			request := wire.Hello{Version: wire.Version, RDM: true, ID: 1 + uint64(context), Context: uint16(context), Private: card.Bytes()}
			check(t, conn.SetDeadline(time.Now().Add(patience)))
			must(conn.Write(wire.AppendHello(nil, &request)))(t)

			var answer wire.Hello
			text := make([]byte, wire.MaxHello)
			for have := 0; must(wire.ParseHello(&answer, text[:have]))(t) == 0; {
				have += must(conn.Read(text[have:]))(t)
			}
			check(t, conn.Close())
			wantEqual(t, "step", answer.Step, want.Step)
			wantEqual(t, "reason", answer.Reason, want.Reason)
		}
	})
}

func TestSendingToOneself(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		n := k.open(t, setup{})
		n.peer = n.meet(t, n)
		for _, size := range []int{0, small, large, 5 * large} {
			data := payload(1, size)
			n.recv(t, weft.Op{Peer: n.peer, Buf: make([]byte, size), Context: 1})
			n.send(t, weft.Op{Buf: data, Context: 2, Flags: weft.DeliveryComplete})
			got := n.succeed(t, 2)[0]
			wantBytes(t, got.Buf, data)
			wantEqual(t, "source", got.From, n.peer)
		}
		check(t, n.Close())
	})
}
