package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/weft-fabric/weft"
)

// openSelf returns an endpoint and its own handle, so that it can be its own peer.
func openSelf() (*weft.Endpoint, weft.Peer) {
	ep, err := weft.Open("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	self, err := ep.Peer(ep.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	return ep, self
}

// A long message waits for its receive, so Send and then Recv would hang here.
func ExampleEndpoint_SendRecv() {
	ep, self := openSelf()
	defer ep.Close()

	out, in := make([]byte, 1<<20), make([]byte, 1<<20)
	msg, err := ep.SendRecv(context.Background(),
		&weft.Op{Peer: self, Tag: 1, Flags: weft.Tagged, Buf: out},
		&weft.Op{Peer: self, Tag: 1, Flags: weft.Tagged, Buf: in})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(msg.Len, "bytes")
	// Output: 1048576 bytes
}

// One call fetches scattered blocks of a peer's memory.
func ExampleEndpoint_ReadBlocks() {
	ep, self := openSelf()
	defer ep.Close()
	region, err := ep.Domain().Register([]byte("warp and weft"), weft.RemoteRead, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer region.Close()

	blocks := []weft.Block{
		{Buf: make([]byte, 4), Region: region.Remote(), Offset: 9},
		{Buf: make([]byte, 4), Region: region.Remote(), Offset: 0},
	}
	if err := ep.ReadBlocks(context.Background(), self, blocks); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %s\n", blocks[0].Buf, blocks[1].Buf)
	// Output: weft warp
}

// A receiver on this host copies a long message straight out of the sender's buffer.
func ExampleAlloc() {
	shared, err := weft.Alloc(1 << 20)
	if err != nil {
		log.Fatal(err)
	}
	copy(shared.Bytes(), "copied once")

	ep, self := openSelf()
	defer ep.Close()
	msg, err := ep.SendRecv(context.Background(),
		&weft.Op{Peer: self, Buf: shared.Bytes()},
		&weft.Op{Peer: self, Buf: make([]byte, 1<<20)})
	if err != nil {
		log.Fatal(err)
	}
	if err := shared.Free(); err != nil { // no operation uses it any more
		log.Fatal(err)
	}
	fmt.Printf("%s\n", msg.Buf[:11])
	// Output: copied once
}

// The owner of a region learns from a counter that both of its halves have been written.
func ExampleCounter() {
	check := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	ep, self := openSelf()
	defer ep.Close()
	writes, err := ep.Domain().NewCounter()
	check(err)
	defer writes.Close()
	mem := []byte(".... ....")
	region, err := ep.Domain().Register(mem, weft.RemoteWrite, nil)
	check(err)
	defer region.Close()
	check(region.BindCounter(writes))

	for i, word := range []string{"warp", "weft"} {
		check(ep.PostWrite(&weft.Op{Peer: self, Buf: []byte(word), Flags: weft.Silent}, region.Remote().Slice(5*i, 4)))
	}
	check(writes.Wait(ctx, 2))
	fmt.Printf("%d writes: %s\n", writes.Value(), mem)
	// Output: 2 writes: warp weft
}

// Committed tells a receive that lost a message from one that can be tried again.
func ExampleError_committed() {
	ep, self := openSelf()
	defer ep.Close()
	receive := func(ctx context.Context) {
		_, err := ep.Recv(ctx, weft.AnyPeer, 1, make([]byte, 4))
		if failure, ok := errors.AsType[*weft.Error](err); ok {
			fmt.Printf("%v: committed is %t\n", failure.Code, failure.Committed)
		}
	}

	brief, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	receive(brief) // nothing has been sent

	if err := ep.Send(context.Background(), self, 1, []byte("too long")); err != nil {
		log.Fatal(err)
	}
	receive(context.Background())
	// Output:
	// timed out: committed is false
	// message truncated: committed is true
}
