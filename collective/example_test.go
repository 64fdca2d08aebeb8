package collective_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/collective"
)

// Three ranks add up their vectors. Here they are goroutines; between processes,
// package job supplies the endpoint, the peers and the rank.
func ExampleAllreduce() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	var endpoints [3]*weft.Endpoint
	for rank := range endpoints {
		ep, err := weft.Open("127.0.0.1:0")
		check(err)
		defer ep.Close()
		endpoints[rank] = ep
	}

	var (
		totals [3][2]int
		ranks  sync.WaitGroup
	)
	for rank, ep := range endpoints {
		ranks.Go(func() {
			var peers []weft.Peer
			for _, other := range endpoints {
				peer, err := ep.Peer(other.Addr().String())
				check(err)
				peers = append(peers, peer)
			}
			world, err := collective.New(ep, peers, rank)
			check(err)
			check(collective.Allreduce(context.Background(), world, totals[rank][:], []int{1, 10 * rank}, collective.Sum))
		})
	}
	ranks.Wait()
	fmt.Println(totals)
	// Output: [[3 30] [3 30] [3 30]]
}
