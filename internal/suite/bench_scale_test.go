package suite

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

var onThisHost = kind{fabric{address: "auto://127.0.0.1:0"}, weft.RDM}

var roomy = setup{info: weft.Info{Tx: weft.TxAttr{Size: 1 << 20}, Rx: weft.RxAttr{Size: 1 << 20}}}

// atTwoSizes reports the time for each item, which should be about the same for ten times as many.
// Prepare sets up that many, and returns the work to be timed.
func atTwoSizes(b *testing.B, fewer int, prepare func(b *testing.B, items int) func()) {
	for _, items := range []int{fewer, 10 * fewer} {
		b.Run(strconv.Itoa(items), func(b *testing.B) {
			var spent time.Duration
			for b.Loop() {
				work := prepare(b, items)
				start := time.Now()
				work()
				spent += time.Since(start)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(spent)/float64(b.N*items), "ns/item")
		})
	}
}

func scalePair(b *testing.B) (x, y *node) {
	x, y = onThisHost.pair(b, roomy, roomy)
	check(b, x.Send(bounded(b), x.peer, faultGreeting, nil))
	must(y.Recv(bounded(b), weft.AnyPeer, faultGreeting, nil))(b)
	return x, y
}

// scaleSpokes returns endpoints that share a queue, and that have each greeted the hub, with its handles on them.
func scaleSpokes(b *testing.B, hub *node, count int) (spokes []*node, handles []weft.Peer) {
	domain := closing(b, must(weft.OpenDomain(onThisHost.info(b, setup{})))(b))
	queue := closing(b, must(domain.NewCompletionQueue())(b))
	for range count {
		av := closing(b, must(domain.NewAddressVector())(b))
		n := &node{Endpoint: closing(b, must(domain.NewEndpoint(onThisHost.info(b, setup{}), nil))(b)), cq: queue}
		check(b, n.BindCompletionQueue(queue, weft.Send|weft.Recv))
		check(b, n.BindAddressVector(av))
		check(b, n.Enable())
		n.peer = must(av.Insert(hub.Addr()))(b)
		check(b, n.Send(bounded(b), n.peer, faultGreeting, nil))
		spokes, handles = append(spokes, n), append(handles, must(hub.Recv(bounded(b), weft.AnyPeer, faultGreeting, nil))(b).From)
	}
	return spokes, handles
}

func cancelShuffled(b *testing.B, n *node, count int) func() {
	order := rand.New(rand.NewPCG(1, 1)).Perm(count)
	return func() {
		for _, context := range order {
			check(b, n.Cancel(uint64(context)))
		}
		n.reap(b, count)
	}
}

const scaleDepth = 32 // receives for each peer

func postDirected(b *testing.B, hub *node, handles []weft.Peer) {
	for _, from := range handles {
		for range scaleDepth {
			check(b, hub.PostRecv(&weft.Op{Peer: from, Flags: weft.Tagged}))
		}
	}
}

func BenchmarkScaleGatherAnsweredLastToFirst(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, peers int) func() {
		hub := onThisHost.open(b, roomy)
		spokes, handles := scaleSpokes(b, hub, peers)
		postDirected(b, hub, handles)
		return func() {
			ctx := bounded(b)
			for i := peers - 1; i >= 0; i-- {
				for range scaleDepth {
					check(b, spokes[i].Send(ctx, spokes[i].peer, 0, nil))
				}
				hub.succeed(b, scaleDepth)
			}
		}
	})
}

func BenchmarkScalePeersLeaveWithDirectedReceivesPosted(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, peers int) func() {
		hub := onThisHost.open(b, roomy)
		spokes, handles := scaleSpokes(b, hub, peers)
		postDirected(b, hub, handles)
		return func() {
			for _, n := range spokes {
				check(b, n.Close())
			}
			hub.reap(b, peers*scaleDepth)
		}
	})
}

func BenchmarkScaleCloseEndpointsThatShareAQueue(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, endpoints int) func() {
		spokes, _ := scaleSpokes(b, onThisHost.open(b, setup{}), endpoints)
		for _, n := range spokes {
			for range 10 * scaleDepth {
				check(b, n.PostRecv(&weft.Op{Bufs: [][]byte{nil, nil}, Flags: weft.Tagged}))
			}
		}
		return func() {
			for _, n := range spokes {
				check(b, n.Close())
			}
		}
	})
}

func BenchmarkScaleCancelReceives(b *testing.B) {
	atTwoSizes(b, 3000, func(b *testing.B, count int) func() {
		n := onThisHost.open(b, roomy)
		for i := range uint64(count) {
			check(b, n.PostRecv(&weft.Op{Tag: i, Context: i, Flags: weft.Tagged}))
		}
		return cancelShuffled(b, n, count)
	})
}

func BenchmarkScaleCancelLongSends(b *testing.B) {
	atTwoSizes(b, 3000, func(b *testing.B, count int) func() {
		x, y := scalePair(b)
		buf := make([]byte, large)
		for i := range uint64(count) {
			check(b, x.PostSend(&weft.Op{Peer: x.peer, Buf: buf, Context: i, Flags: weft.Tagged}))
		}
		arrived := func() {
			check(b, x.Send(bounded(b), x.peer, faultGreeting, nil))
			must(y.Recv(bounded(b), weft.AnyPeer, faultGreeting, nil))(b)
		}
		arrived()
		cancel := cancelShuffled(b, x, count)
		return func() {
			cancel()
			arrived()
		}
	})
}

func postTriggered(b *testing.B, count int) *node {
	x, _ := scalePair(b)
	counter := closing(b, must(x.domain.NewCounter())(b))
	for i, threshold := range rand.New(rand.NewPCG(2, 2)).Perm(count) {
		check(b, x.PostSend(&weft.Op{Peer: x.peer, Context: uint64(i), Trigger: counter, Threshold: uint64(1 + threshold)}))
	}
	return x
}

func BenchmarkScaleCancelTriggeredSends(b *testing.B) {
	atTwoSizes(b, 3000, func(b *testing.B, count int) func() { return cancelShuffled(b, postTriggered(b, count), count) })
}

func BenchmarkScaleCloseWithTriggeredSends(b *testing.B) {
	atTwoSizes(b, 3000, func(b *testing.B, count int) func() {
		x := postTriggered(b, count)
		return func() { check(b, x.Close()) }
	})
}

func BenchmarkScaleMaskedReceivesMatchedInReverse(b *testing.B) {
	atTwoSizes(b, 3000, func(b *testing.B, count int) func() {
		x, y := scalePair(b)
		for i := range uint64(count) {
			check(b, y.PostRecv(&weft.Op{Tag: i << 8, Ignore: 0xff, Flags: weft.Tagged}))
		}
		return func() {
			ctx := bounded(b)
			for i := count - 1; i >= 0; i-- {
				check(b, x.Send(ctx, x.peer, uint64(i)<<8|1, nil))
			}
			y.succeed(b, count)
		}
	})
}

func BenchmarkScaleMaskedProbesInReverse(b *testing.B) {
	atTwoSizes(b, 3000, func(b *testing.B, count int) func() {
		x, y := scalePair(b)
		ctx := bounded(b)
		for i := range uint64(count) {
			check(b, x.Send(ctx, x.peer, i<<8|1, nil))
		}
		return func() {
			for i := count - 1; i >= 0; i-- {
				check(b, must(y.Probe(ctx, weft.AnyPeer, uint64(i)<<8, 0xff))(b).Discard())
			}
		}
	})
}

func BenchmarkScaleWaitersOnOneCounter(b *testing.B) {
	atTwoSizes(b, 3000, func(b *testing.B, count int) func() {
		counter, ctx := closing(b, must(onThisHost.open(b, setup{}).domain.NewCounter())(b)), bounded(b)
		return func() {
			var started, ended sync.WaitGroup
			started.Add(count)
			for i := range uint64(count) {
				ended.Go(func() {
					started.Done()
					if err := counter.Wait(ctx, i+1); err != nil {
						b.Error(err)
					}
				})
			}
			started.Wait()
			for range count {
				counter.Add(1)
			}
			ended.Wait()
		}
	})
}

func BenchmarkScaleCancelInVainAfterABurst(b *testing.B) {
	atTwoSizes(b, 100_000, func(b *testing.B, count int) func() {
		n := onThisHost.open(b, roomy)
		for i := range uint64(count) {
			check(b, n.PostRecv(&weft.Op{Context: i}))
		}
		for i := range uint64(count) {
			check(b, n.Cancel(i))
		}
		n.reap(b, count)
		return func() {
			for range count / 1000 {
				wantError(b, n.Cancel(0), weft.ErrNoEntry)
			}
		}
	})
}
