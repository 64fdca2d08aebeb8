package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestStrangerIsAdoptedByInsert(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		client, server := k.open(t, setup{}), k.open(t, asTable)
		before := openFiles()
		client.peer = client.meet(t, server)
		client.send(t, weft.Op{})
		server.recv(t, weft.Op{})
		wantEqual(t, "a stranger's source", server.succeed(t, 1)[0].From, weft.AnyPeer)

		client.send(t, weft.Op{})
		flush(t, client, server)
		sockets := filesSince(before)
		server.peer = server.meet(t, client)
		server.recv(t, weft.Op{Peer: server.peer})
		wantEqual(t, "the source of what waited", server.succeed(t, 1)[0].From, server.peer)
		flush(t, server, client)
		wantEqual(t, "new sockets", socketsSince(append(before, sockets...)), 0)
	})
}

func TestSourceErrorHandsOverTheAddress(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		for _, size := range []int{small, large} {
			client := k.open(t, setup{})
			server := k.open(t, setup{info: weft.Info{Caps: weft.CapMsg | weft.CapSource | weft.CapSourceErr}})
			client.peer = client.meet(t, server)
			data := payload(1, size)
			client.send(t, weft.Op{Buf: data})
			server.recv(t, weft.Op{Buf: make([]byte, size), Context: 1})
			got := server.next(t, 1)
			wantFailure(t, got.Err, weft.ErrAddrNotAvail, true)
			wantBytes(t, got.Buf, data)
			wantEqual(t, "overflow", got.Overflow, 0)
			e, _ := errors.AsType[*weft.Error](got.Err)
			wantEqual(t, "address", e.Addr, client.Addr())

			peer := must(server.AddressVector().Insert(e.Addr))(t)
			client.send(t, weft.Op{})
			server.recv(t, weft.Op{})
			wantEqual(t, "source", server.succeed(t, 1)[0].From, peer)
		}
	})
}

func TestServerAnswersAClientThatItCannotDial(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		server, nowhere := k.open(t, setup{}), k.vacant(t)
		// Both give out one address, where nobody listens.
		s := setup{config: weft.Config{Advertise: nowhere}}
		clients := []*node{k.open(t, s), k.open(t, s)}
		var handles []weft.Peer
		for _, client := range clients {
			check(t, client.Send(bounded(t), client.meet(t, server), 1, nil))
			handles = append(handles, server.expect(t, 1, nil).From)
		}
		for i, client := range clients {
			wantEqual(t, "what the client calls itself", must(server.PeerAddr(handles[i]))(t), nowhere)
			answer := payload(uint64(i), large)
			server.send(t, weft.Op{Peer: handles[i], Buf: answer, Flags: weft.Tagged})
			client.expect(t, 0, answer)
			server.succeed(t, 1)
		}
	})
}

func TestStrangersHandleLastsUntilItsLastMessage(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		client, server := k.open(t, setup{}), k.open(t, setup{})
		for range 2 {
			check(t, client.Send(bounded(t), client.meet(t, server), 1, nil))
		}
		from := server.expect(t, 1, nil).From
		check(t, client.Close())
		if _, err := server.Recv(bounded(t), from, 2, nil); !errors.Is(err, weft.ErrShutdown) {
			wantError(t, err, weft.ErrNotConnected) // it had seen the client leave already
		}
		wantEqual(t, "source", must(server.Recv(bounded(t), from, 1, nil))(t).From, from)
		wantEqual(t, "its address", must(server.PeerAddr(from))(t), client.Addr())
		wantError(t, server.Send(bounded(t), from, 0, nil), weft.ErrNotConnected)
	})
}

func TestDirectedReceiveMatchesOneSender(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		for _, flags := range []weft.Flags{weft.Untagged, weft.Tagged} {
			a, server := k.pair(t, setup{}, setup{})
			b := k.open(t, setup{})
			b.peer = b.meet(t, server)
			fromA, fromB := server.peer, server.meet(t, b)

			server.recv(t, weft.Op{Peer: fromB, Context: 1, Flags: flags})
			a.send(t, weft.Op{Flags: flags})
			flush(t, a, server)
			server.wantQuiet(t)
			b.send(t, weft.Op{Flags: flags})
			wantEqual(t, "posted first", server.next(t, 1).From, fromB)

			b.send(t, weft.Op{Flags: flags})
			flush(t, b, server)
			server.recv(t, weft.Op{Peer: fromB, Context: 2, Flags: flags})
			wantEqual(t, "arrived first", server.next(t, 2).From, fromB)
			server.recv(t, weft.Op{Context: 3, Flags: flags})
			wantEqual(t, "passed over", server.next(t, 3).From, fromA)
		}
	})
}

func TestDirectedReceiveEndsWithItsPeer(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		b.recv(t, weft.Op{Context: 1})
		b.recv(t, weft.Op{Peer: b.peer, Context: 2})
		check(t, a.Close())
		wantFailure(t, b.next(t, 2).Err, weft.ErrShutdown, false)
		check(t, b.Cancel(1)) // the wildcard is still posted
	})
}

func TestDirectedReceiveNeedsItsCapability(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		_, b := k.pair(t, setup{}, setup{info: weft.Info{Caps: weft.CapMsg}})
		wantError(t, b.PostRecv(&weft.Op{Peer: b.peer}), weft.ErrNoSys)
	})
}
