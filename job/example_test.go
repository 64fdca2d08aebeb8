package job_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/job"
)

// Each rank greets the next. Without a launcher, the job has one rank.
func Example() {
	loopback, err := weft.ParseAddress("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	cfg := &job.Config{Info: weft.Info{Src: loopback}} // for ranks on several hosts, call job.Join
	j, err := cfg.Join(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer j.Close()

	next, previous := j.Peers[(j.Rank+1)%j.Size], j.Peers[(j.Rank+j.Size-1)%j.Size]
	if err := j.Endpoint.Send(ctx, next, 1, fmt.Appendf(nil, "hello from rank %d", j.Rank)); err != nil {
		log.Fatal(err)
	}
	msg, err := j.Endpoint.Recv(ctx, previous, 1, make([]byte, 64))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rank %d of %d: %s\n", j.Rank, j.Size, msg.Buf)
	// Output: rank 0 of 1: hello from rank 0
}
