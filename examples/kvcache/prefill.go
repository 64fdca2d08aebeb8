package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/rpc"
)

type prefiller struct {
	pool *pool

	leases  sync.Map // from a lease's name to the context.CancelFunc that ends it
	open    sync.WaitGroup
	noticed atomic.Int64
}

func prefill(ctx context.Context, address string) error {
	ep, err := weft.Open(address)
	if err != nil {
		return err
	}
	p := new(prefiller)
	if p.pool, err = newPool(ep.Domain(), weft.RemoteRead); err != nil {
		return errors.Join(err, ep.Close())
	}
	server := rpc.NewServer(ep, nil)
	server.Handle("prefill", p.prefill)
	fmt.Println("prefilling at", ep.Addr())

	served := make(chan error, 1)
	go func() { served <- server.Serve() }()
	go p.takeNotices(ep)
	<-ctx.Done()
	limit, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := server.Shutdown(limit); err != nil {
		return errors.Join(err, ep.Close()) // a handler may still be using the pool
	}
	p.open.Wait()
	fmt.Printf("%d of %d pages free, %d notices\n", len(p.pool.free), poolPages, p.noticed.Load())
	return errors.Join(<-served, ep.Close(), p.pool.close())
}

// prefill takes a request's number, and answers with an offer.
func (p *prefiller) prefill(_ context.Context, r *rpc.Request) (reply rpc.Message, err error) {
	request, err := strconv.ParseUint(string(r.Body), 10, strconv.IntSize-1)
	if err != nil {
		return reply, err
	}
	pages, err := p.pool.take(pagesOf(int(request)))
	if err != nil {
		return reply, err
	}
	for layer, region := range p.pool.regions {
		for n, number := range pages {
			compute(p.pool.page(layer, number), int(request), layer, n)
		}
		reply.Regions = append(reply.Regions, region.Remote())
	}
	reply.Body, err = json.Marshal(offer{p.lease(pages), pages})
	return reply, err
}

// lease frees pages at the notice that has the returned name, or after leaseTime.
func (p *prefiller) lease(pages []int) string {
	name := rand.Text()
	held, end := context.WithTimeout(context.Background(), leaseTime)
	p.leases.Store(name, end)
	p.open.Go(func() {
		<-held.Done()
		p.leases.Delete(name)
		p.pool.put(pages)
	})
	return name
}

// takeNotices returns once ep has been drained or closed.
func (p *prefiller) takeNotices(ep *weft.Endpoint) {
	buf := make([]byte, 64)
	for {
		msg, err := ep.Recv(context.Background(), weft.AnyPeer, noticeTag, buf)
		if err != nil && msg.From == weft.AnyPeer {
			return
		}
		lease, _ := p.leases.Load(string(msg.Buf))
		if end, ok := lease.(context.CancelFunc); ok && err == nil {
			p.noticed.Add(1)
			end()
		}
	}
}
