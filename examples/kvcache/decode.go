package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/rpc"
)

const (
	workers  = 4
	patience = time.Minute        // for one request, which covers a restart of prefill
	trust    = leaseTime * 9 / 10 // the two clocks may differ in speed
)

type decoder struct {
	ep      *weft.Endpoint
	prefill weft.Peer
	client  *rpc.Client
	pool    *pool

	mu     sync.Mutex
	remote []weft.RemoteRegion // which list was prepared for
	list   weft.BlockList
}

func decode(ctx context.Context, address, prefillAddress string, count int, path string) (err error) {
	journal, done, err := openJournal(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, journal.Close()) }()
	d := new(decoder)
	if d.ep, err = weft.Open(address); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.ep.Close()) }()
	if d.prefill, err = d.ep.Peer(prefillAddress); err != nil {
		return err
	}
	if d.pool, err = newPool(d.ep.Domain(), 0); err != nil { // peers have no rights to it
		return err
	}
	d.client = rpc.NewClient(d.ep, d.prefill, nil)
	fmt.Println("decoding at", d.ep.Addr())

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var group sync.WaitGroup
	for first := range workers {
		group.Go(func() {
			for request := first; request < count && ctx.Err() == nil; request += workers {
				if done[request] {
					continue
				}
				err := d.decode(ctx, request)
				if err == nil {
					_, err = fmt.Fprintln(journal, request)
				}
				if err != nil {
					fail(fmt.Errorf("request %d: %w", request, err))
				}
			}
		})
	}
	group.Wait()
	if err = context.Cause(ctx); err == nil {
		fmt.Printf("%d of %d pages free\n", len(d.pool.free), poolPages)
	}
	return errors.Join(err, d.pool.close())
}

// decode fetches a request's pages, as often as that takes, and checks them.
func (d *decoder) decode(ctx context.Context, request int) error {
	pages, err := d.pool.take(pagesOf(request))
	if err != nil {
		return err
	}
	defer d.pool.put(pages) // a transfer that has ended, even in failure, touches them no more

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for err = d.fetch(ctx, request, pages); err != nil; err = d.fetch(ctx, request, pages) {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(10 * time.Millisecond): // prefill may be on its way back
		}
	}
	want := make([]byte, pageSize)
	for layer := range layers {
		for n, number := range pages {
			if compute(want, request, layer, n); !bytes.Equal(d.pool.page(layer, number), want) {
				return fmt.Errorf("page %d of layer %d is wrong", n, layer)
			}
		}
	}
	return nil
}

// fetch has a request prefilled, and reads it into pages. After an error they may hold anything.
func (d *decoder) fetch(ctx context.Context, request int, pages []int) error {
	// The lease begins after this moment, so it outlasts the deadline.
	deadline := time.Now().Add(trust)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	reply, err := d.client.Exchange(ctx, "prefill", rpc.Message{Body: fmt.Append(nil, request)})
	if err != nil {
		return err
	}
	var o offer
	if json.Unmarshal(reply.Body, &o) != nil || len(reply.Regions) != layers {
		return errors.New("malformed offer")
	}
	err = d.ep.Transfer(ctx, &weft.Transfer{
		Blocks: d.listFor(reply.Regions).Pair(indices(pages), indices(o.Pages)),
		Peer:   d.prefill,
		Flags:  weft.Read,
		Notify: &weft.Op{Buf: []byte(o.Lease), Tag: noticeTag, Flags: weft.Tagged},
	})
	// A process that was stopped in mid-copy can finish it before ctx notices the time.
	if err == nil && time.Now().After(deadline) {
		return errors.New("the lease has run out")
	}
	return err
}

// listFor prepares the list once for each prefill process. An offer is only ever read
// with the keys that it came with, and a successor refuses those of the process before it.
func (d *decoder) listFor(remote []weft.RemoteRegion) weft.BlockList {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(remote, d.remote) {
		d.remote, d.list = remote, d.pool.blocks(remote)
	}
	return d.list
}
