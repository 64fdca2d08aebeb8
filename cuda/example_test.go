package cuda_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cuda"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ep, err := weft.Open("shm://")
	check(err)
	self, err := ep.Peer(ep.Addr().String())
	check(err)

	mem, err := cuda.Alloc(0, 2<<20) // or weft.DeviceBufferAt, for an address from a binding
	check(err)
	src, dst := mem.Slice(0, 1<<20), mem.Slice(1<<20, 2<<20)
	check(cuda.CopyToDevice(src.Slice(0, 5), []byte("hello")))

	check(ep.PostSend(&weft.Op{Peer: self, Device: src}))
	_, err = ep.RecvOp(context.Background(), &weft.Op{Device: dst})
	check(err)

	text := make([]byte, 5)
	check(cuda.CopyToHost(text, dst.Slice(0, 5)))
	fmt.Printf("%s\n", text)
	check(ep.Close())
	check(cuda.Free(mem))
}
