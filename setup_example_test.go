package weft_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net"

	"github.com/weft-fabric/weft"
)

// Discovery says what a provider offers, or why it cannot do what is asked.
func ExampleGetInfo() {
	hints := weft.Info{Provider: "tcp", Caps: weft.CapTagged, Endpoint: weft.EndpointAttr{Type: weft.RDM}}
	infos, err := weft.GetInfo(hints)
	if err != nil {
		log.Fatal(err)
	}
	best := infos[0]
	fmt.Println(best.Provider, best.Endpoint.Type, "injects", best.Tx.InjectSize, "bytes")

	hints.Tx.IOVLimit = 64
	_, err = weft.GetInfo(hints)
	if refusal, ok := errors.AsType[*weft.NoMatchError](err); ok {
		fmt.Println(refusal.Mismatches[0])
	}
	// Output:
	// tcp FI_EP_RDM injects 4096 bytes
	// tcp: tx.iov_limit: asked for 64, on offer: at most 16
}

// A server lets in only those who hold its key.
func ExampleConfig_key() {
	loopback, err := weft.ParseAddress("tcp://127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	open := func(key []byte) *weft.Endpoint {
		ep, err := weft.OpenEndpoint(weft.Info{Src: loopback}, &weft.Config{AuthKey: key})
		if err != nil {
			log.Fatal(err)
		}
		return ep
	}
	key := make([]byte, 32)
	rand.Read(key)
	server := open(key)
	defer server.Close()

	for _, client := range []*weft.Endpoint{open(key), open([]byte("a guess"))} {
		defer client.Close()
		peer, err := client.Peer(server.Addr().String())
		if err != nil {
			log.Fatal(err)
		}
		switch err := client.Send(context.Background(), peer, 1, []byte("hello")); {
		case err == nil:
			fmt.Println("let in")
		case errors.Is(err, weft.ErrAccess):
			fmt.Println("refused")
		default:
			log.Fatal(err)
		}
	}
	// Output:
	// let in
	// refused
}

// A DGRAM endpoint trades bare datagrams with any UDP socket.
func ExampleOpenEndpoint_datagrams() {
	loopback, err := weft.ParseAddress("udp://127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ep, err := weft.OpenEndpoint(weft.Info{Src: loopback, Endpoint: weft.EndpointAttr{Type: weft.DGRAM}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer ep.Close()

	socket, err := net.Dial("udp", ep.Addr().Name())
	if err != nil {
		log.Fatal(err)
	}
	defer socket.Close()
	if _, err := socket.Write([]byte("from a socket")); err != nil {
		log.Fatal(err)
	}

	msg, err := ep.Recv(context.Background(), weft.AnyPeer, 0, make([]byte, 64)) // the tag is always 0
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", msg.Buf)
	// Output: from a socket
}

// Two contexts share one address, and the sender picks between them.
func ExampleScalableEndpoint() {
	check := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	loopback, err := weft.ParseAddress("tcp://127.0.0.1:0")
	check(err)
	info := weft.Info{Src: loopback, Endpoint: weft.EndpointAttr{TxContexts: 2, RxContexts: 2}}
	domain, err := weft.OpenDomain(info)
	check(err)
	defer domain.Close()
	server, err := domain.NewScalableEndpoint(info, nil)
	check(err)
	defer server.Close()

	client, err := weft.Open("tcp://127.0.0.1:0")
	check(err)
	defer client.Close()
	peer, err := client.Peer(server.Addr().String())
	check(err)

	for i, word := range []string{"warp", "weft"} {
		queue, err := domain.NewCompletionQueue() // one each, so that the contexts share no lock
		check(err)
		defer queue.Close()
		ep, err := server.Context(i)
		check(err)
		defer ep.Close()
		check(ep.BindCompletionQueue(queue, weft.Send|weft.Recv), ep.Enable())

		check(client.Send(ctx, peer.Context(uint16(i)), 1, []byte(word)))
		msg, err := ep.Recv(ctx, weft.AnyPeer, 1, make([]byte, 16))
		check(err)
		fmt.Printf("context %d: %s\n", i, msg.Buf)
	}
	// Output:
	// context 0: warp
	// context 1: weft
}
