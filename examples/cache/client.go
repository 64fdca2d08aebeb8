package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/rpc"
)

type client struct {
	*rpc.Client
	ep     *weft.Endpoint
	server weft.Peer
}

func dial(address string) (*client, error) {
	at, err := weft.ParseAddress(address)
	if err != nil {
		return nil, err
	}
	ep, err := weft.OpenEndpoint(weft.Info{Provider: at.Provider()}, &weft.Config{DialOnly: true})
	if err != nil {
		return nil, err
	}
	server, err := ep.AddressVector().Insert(at)
	if err != nil {
		return nil, errors.Join(err, ep.Close())
	}
	return &client{rpc.NewClient(ep, server, nil), ep, server}, nil
}

func (c *client) get(ctx context.Context, key string) ([]byte, error) {
	reply, err := c.Exchange(ctx, "get", rpc.Message{Body: []byte(key)})
	if err != nil || len(reply.Regions) == 0 {
		return reply.Body, err
	}
	value := make([]byte, reply.Regions[0].Len)
	return value, c.ep.Read(ctx, c.server, reply.Regions[0], 0, value)
}

// load puts and gets values from several goroutines, some with too little time, until
// ctx ends. It prints a line for every hundred that were right. Only a wrong one is an error.
func load(ctx context.Context, address string) error {
	c, err := dial(address)
	if err != nil {
		return err
	}
	var (
		right atomic.Int64
		wrong [4]error
		wg    sync.WaitGroup
	)
	for i := range wrong {
		wg.Go(func() {
			for ctx.Err() == nil && wrong[i] == nil {
				key := rand.IntN(12)
				switch value, err := c.check(ctx, key); {
				case errors.Is(err, context.DeadlineExceeded):
				case err != nil:
					time.Sleep(10 * time.Millisecond) // the server may be on its way back
				case len(value) > 0 && !bytes.Equal(value, valueOf(key)):
					wrong[i] = fmt.Errorf("key %d has a wrong value", key)
				case len(value) > 0 && right.Add(1)%100 == 0:
					fmt.Println(right.Load(), "right")
				}
			}
		})
	}
	wg.Wait()
	return errors.Join(errors.Join(wrong[:]...), c.ep.Close())
}

func valueOf(key int) []byte { return bytes.Repeat(fmt.Append(nil, key, "."), 16<<key) }

// check puts a value and gets it. It is empty if the server has restarted in between.
func (c *client) check(ctx context.Context, key int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 50*time.Microsecond<<rand.IntN(20))
	defer cancel()
	if _, err := c.Call(ctx, "put", append(fmt.Append(nil, key, "="), valueOf(key)...)); err != nil {
		return nil, err
	}
	return c.get(ctx, fmt.Sprint(key))
}
