package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/rpc"
)

// longValue is the length from which a value is offered as a region.
const longValue = 32 << 10

type cache struct {
	ep *weft.Endpoint

	mu     sync.Mutex
	values map[string][]byte // which never change
	leases map[lease]*weft.Region
	frees  sync.WaitGroup
}

// A lease lets one client read the value that a key had when it last asked.
type lease struct {
	client weft.Peer
	key    string
}

// put takes "key=value".
func (c *cache) put(_ context.Context, r *rpc.Request) (rpc.Message, error) {
	key, value, ok := bytes.Cut(r.Body, []byte("="))
	if !ok {
		return rpc.Message{}, errors.New("want key=value")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values[string(key)] = value
	return rpc.Message{}, nil
}

func (c *cache) get(_ context.Context, r *rpc.Request) (rpc.Message, error) {
	l := lease{r.From, string(r.Body)}
	c.mu.Lock()
	defer c.mu.Unlock()
	value := c.values[l.key]
	if len(value) < longValue {
		return rpc.Message{Body: value}, nil
	}
	region, err := c.ep.Domain().Register(value, weft.RemoteRead, nil)
	if err != nil {
		return rpc.Message{}, err
	}
	if old := c.leases[l]; old != nil {
		err = old.Close()
	} else {
		// This runs even if the client has gone already.
		c.frees.Add(1)
		context.AfterFunc(c.ep.PeerContext(r.From), func() { c.free(l) })
	}
	c.leases[l] = region
	return rpc.Message{Regions: []weft.RemoteRegion{region.Remote()}}, err
}

func (c *cache) free(l lease) {
	defer c.frees.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.leases[l].Close()
	delete(c.leases, l)
}

func serve(ctx context.Context, address string) error {
	at, err := weft.ParseAddress(address)
	if err != nil {
		return err
	}
	// A frozen client that has no call under way would otherwise keep its leases.
	ep, err := weft.OpenEndpoint(weft.Info{Src: at}, &weft.Config{WatchIdle: true})
	if err != nil {
		return err
	}
	before := runtime.NumGoroutine()
	c := &cache{ep: ep, values: map[string][]byte{}, leases: map[lease]*weft.Region{}}
	server := rpc.NewServer(ep, nil)
	server.Handle("put", c.put)
	server.Handle("get", c.get)
	server.Handle("holds", func(context.Context, *rpc.Request) (rpc.Message, error) {
		return rpc.Message{Body: []byte(c.holds())}, nil
	})
	fmt.Println("serving at", ep.Addr())

	served := make(chan error, 1)
	go func() { served <- server.Serve() }()
	<-ctx.Done()
	limit, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := server.Shutdown(limit); err != nil {
		return errors.Join(err, ep.Close())
	}
	err = <-served
	c.frees.Wait()
	for tries := 0; runtime.NumGoroutine() > before && tries < 1000; tries++ {
		time.Sleep(time.Millisecond) // they are returning
	}
	fmt.Printf("%s, %d bytes of budget, %d goroutines\n", c.holds(), ep.Stats().BudgetUsed, max(runtime.NumGoroutine()-before, 0))
	return errors.Join(err, ep.Close(), ep.Domain().Close()) // which fails if it has a region
}

func (c *cache) holds() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.ep.Stats()
	return fmt.Sprintf("%d clients, %d regions, %d messages", len(stats.Peers), len(c.leases), stats.Unexpected)
}
