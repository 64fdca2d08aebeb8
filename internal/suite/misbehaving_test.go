package suite

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestDataAfterAnAbortEndsTheConnection(t *testing.T) {
	a := kind{fabrics[0], weft.RDM}.open(t, setup{})
	to, _ := a.Addr().AddrPort()
	c := closing(t, must(net.Dial("tcp", to.String()))(t))
	check(t, c.SetDeadline(time.Now().Add(patience)))

	// With the lowest id, the caller needs no Confirm.
	card := wire.Card{Version: wire.CardRendezvous, Port: 1, PID: 1, Nonce: 1, Name: "caller"}
	hello := wire.AppendHello(nil, &wire.Hello{Step: wire.Request, Version: wire.Version, RDM: true, ID: 1, Private: card.Bytes()})
	must(c.Write(hello))(t)
	must(io.ReadFull(c, make([]byte, len(hello)-len(card.Name))))(t)
	must(c.Write(wire.Append(nil, &wire.Frame{Kind: wire.Offer, Flags: wire.Tagged | wire.Short, Tag: 1, ID: 7, Length: 200})))(t)
	pending := must(a.Probe(bounded(t), weft.AnyPeer, 1, 0))(t)

	var asked wire.Frame
	text := make([]byte, 40)
	must(io.ReadFull(c, text))(t)
	if must(wire.Parse(&asked, text))(t); asked.Kind != wire.Clear {
		t.Fatalf("got frame kind %d, want a Clear", asked.Kind)
	}
	abort := wire.Append(nil, &wire.Frame{Kind: wire.Abort, ID: 7})
	must(c.Write(wire.Append(abort, &wire.Frame{Kind: wire.Data, ID: asked.Reply, Size: 200})))(t)
	must(io.Copy(io.Discard, c))(t)
	_, err := pending.Recv(bounded(t), make([]byte, 200))
	wantError(t, err, weft.ErrConnAborted)
}

func TestListenerCannotSendCallersToAnotherEndpoint(t *testing.T) {
	fabrics[2].run(t, func(t *testing.T, shm fabric) {
		bystander := kind{shm, weft.RDM}.open(t, setup{})
		a := closing(t, must(weft.Open("auto://127.0.0.1:0"))(t))
		l := must(net.Listen("tcp", "127.0.0.1:0"))(t)
		check(t, a.PostSend(&weft.Op{Peer: must(a.Peer(l.Addr().String()))(t)}))

		c := closing(t, must(l.Accept())(t))
		check(t, l.Close())
		name := strings.TrimPrefix(bystander.Addr().String(), "shm://")
		must(c.Write(wire.AppendHello(nil, &wire.Hello{Step: wire.Reject, Version: wire.Version, Reason: wire.Nearer, Private: []byte(name)})))(t)
		wantError(t, (&node{cq: a.CompletionQueue()}).reap(t, 1)[0].Err, weft.ErrConnRefused)
	})
}
