package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weft-fabric/weft"
)

// A server answers a client that it has not heard of before.
func Example() {
	const question, answer = 1, 2 // tags
	ctx := context.Background()

	server, err := weft.Open("tcp://127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	go func() {
		msg, err := server.Recv(ctx, weft.AnyPeer, question, make([]byte, 64))
		if err == nil {
			err = server.Send(ctx, msg.From, answer, fmt.Appendf(nil, "hello, %s", msg.Buf))
		}
		if err != nil {
			log.Fatal(err)
		}
	}()

	client, err := weft.Open("tcp://127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	peer, err := client.Peer(server.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	if err := client.Send(ctx, peer, question, []byte("world")); err != nil {
		log.Fatal(err)
	}
	msg, err := client.Recv(ctx, peer, answer, make([]byte, 64))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", msg.Buf)
	// Output: hello, world
}

// A receiver learns a message's tag and length before it makes room for it.
func ExampleEndpoint_Probe() {
	ctx := context.Background()
	ep, err := weft.Open("tcp://127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer ep.Close()
	self, err := ep.Peer(ep.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	if err := ep.Send(ctx, self, 0x107, []byte("of any length")); err != nil {
		log.Fatal(err)
	}

	pending, err := ep.Probe(ctx, weft.AnyPeer, 0x100, 0xff) // any tag from 0x100 to 0x1ff
	if err != nil {
		log.Fatal(err)
	}
	msg, err := pending.Recv(ctx, make([]byte, pending.Len))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("tag %#x, %d bytes: %s\n", msg.Tag, msg.Len, msg.Buf)
	// Output: tag 0x107, 13 bytes: of any length
}

// Operations are posted now, and their completions reaped in batches.
func ExampleCompletionQueue_Poll() {
	ep, err := weft.Open("tcp://127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer ep.Close()
	self, err := ep.Peer(ep.Addr().String())
	if err != nil {
		log.Fatal(err)
	}

	words := []string{"warp", "weft"}
	for i, word := range words {
		if err := ep.PostRecv(&weft.Op{Buf: make([]byte, 16), Context: uint64(i)}); err != nil {
			log.Fatal(err)
		}
		if err := ep.PostSend(&weft.Op{Buf: []byte(word), Peer: self}); err != nil {
			log.Fatal(err)
		}
	}
	queue, batch := ep.CompletionQueue(), make([]weft.Completion, 16)
	for left := 2 * len(words); left > 0; {
		n := queue.Poll(batch) // Wait would block instead
		for _, c := range batch[:n] {
			if c.Err != nil {
				log.Fatal(c.Err)
			}
			if c.Flags&weft.Recv != 0 {
				fmt.Printf("receive %d: %s\n", c.Context, c.Buf)
			}
		}
		left -= n
	}
	// Output:
	// receive 0: warp
	// receive 1: weft
}

// Two MSG endpoints are connected through a passive endpoint.
func ExampleEndpoint_Connect() {
	check := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	loopback, err := weft.ParseAddress("tcp://127.0.0.1:0")
	check(err)
	info := weft.Info{Src: loopback, Endpoint: weft.EndpointAttr{Type: weft.MSG}}

	domain, err := weft.OpenDomain(info)
	check(err)
	defer domain.Close()
	completions, err := domain.NewCompletionQueue()
	check(err)
	defer completions.Close()
	events := weft.NewEventQueue()
	defer events.Close()
	newEndpoint := func() *weft.Endpoint {
		ep, err := domain.NewEndpoint(info, nil)
		check(err)
		check(ep.BindCompletionQueue(completions, weft.Send|weft.Recv), ep.BindEventQueue(events))
		return ep
	}

	listener, err := weft.NewPassiveEndpoint(info, nil)
	check(err)
	defer listener.Close()
	check(listener.BindEventQueue(events), listener.Listen())

	client, server := newEndpoint(), newEndpoint()
	defer client.Close()
	defer server.Close()
	check(client.Connect(listener.Addr(), []byte("may I?")))
	for range 3 { // the request, then each end's connection
		event, err := events.Wait(ctx)
		check(err, event.Err)
		fmt.Printf("%v %q\n", event.Kind, event.Data)
		if event.Kind == weft.EventRequest {
			check(server.Accept(event.Request, []byte("you may")))
		}
	}

	check(client.Send(ctx, weft.AnyPeer, 0, []byte("hello")))
	msg, err := server.Recv(ctx, weft.AnyPeer, 0, make([]byte, 16))
	check(err)
	fmt.Printf("%s\n", msg.Buf)
	// Output:
	// request "may I?"
	// connected ""
	// connected "you may"
	// hello
}

// A client writes to a server's memory and reads it back, with no help from the
// server's program.
func ExampleEndpoint_Write() {
	ctx := context.Background()
	server, err := weft.Open("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	region, err := server.Domain().Register([]byte("warp and ...."), weft.RemoteRead|weft.RemoteWrite, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer region.Close()
	remote := region.Remote() // this would travel in a message

	client, err := weft.Open("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	peer, err := client.Peer(server.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	if err := client.Write(ctx, peer, remote, 9, []byte("weft")); err != nil {
		log.Fatal(err)
	}
	buf := make([]byte, remote.Len)
	if err := client.Read(ctx, peer, remote, 0, buf); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", buf)
	// Output: warp and weft
}

// Tickets are drawn from a counter in a peer's memory, here the endpoint's own.
func ExampleEndpoint_Atomic() {
	ep, err := weft.Open("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer ep.Close()
	peer, err := ep.Peer(ep.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	next := []uint64{100}
	region, err := ep.Domain().Register(weft.Bytes(next), weft.RemoteRead|weft.RemoteWrite, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer region.Close()

	ticket := make([]uint64, 1)
	draw := weft.NewUpdate(weft.AtomicSum, []uint64{1}, nil, ticket)
	for range 2 {
		if err := ep.Atomic(context.Background(), peer, region.Remote(), 0, draw); err != nil {
			log.Fatal(err)
		}
		fmt.Println("ticket", ticket[0])
	}
	// Output:
	// ticket 100
	// ticket 101
}
