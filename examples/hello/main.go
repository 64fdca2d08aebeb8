// Hello sends a message from one endpoint to another.
package main

import (
	"context"
	"fmt"

	"github.com/weft-fabric/weft"
)

func main() {
	ctx, tag := context.Background(), uint64(1)
	alice, bob := must(weft.Open("127.0.0.1:0")), must(weft.Open("127.0.0.1:0"))
	defer alice.Close()
	defer bob.Close()

	to := must(alice.Peer(bob.Addr().String()))
	must(0, alice.Send(ctx, to, tag, []byte("hello, world")))
	msg := must(bob.Recv(ctx, weft.AnyPeer, tag, make([]byte, 64)))
	fmt.Printf("%s, by %s\n", msg.Buf, must(bob.Path(msg.From)).Provider)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
