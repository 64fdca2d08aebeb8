package rpc_test

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/providers"
	"github.com/weft-fabric/weft/rpc"
)

// A client that the server has inserted keeps its handle from one connection to the next.
func TestCallsAndRepliesKeepToTheirConnection(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		r, ctx := newRig(t, address, nil), expect.Context(t)
		c, ep := r.client(t)
		client := expect.Value(r.ep.Peer(ep.Addr().String()))(t)
		r.Handle("disconnect", func(context.Context, *rpc.Request) (rpc.Message, error) {
			return rpc.Message{}, r.ep.Disconnect(client)
		})
		var wg sync.WaitGroup
		for i := range 16 {
			wg.Go(func() {
				for body, round := pattern(i%2*8000), 0; round < 200; round++ {
					method := "echo"
					if i == 0 && round%4 == 0 {
						method = "disconnect"
					}
					if _, err := c.Call(ctx, method, body); errors.Is(err, context.DeadlineExceeded) {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
		awaitClean(t, map[*weft.Endpoint]int{ep: 0})
	})
}

// The server here is what a client sees if the connection ends after a header, and is made anew.
func TestCallFailsIfItsBodyIsNotComing(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		server, ep, ctx := open(t, address, nil), open(t, address, nil), expect.Context(t)
		call := start(ctx, rpc.NewClient(ep, expect.Value(ep.Peer(server.Addr().String()))(t), nil), "get", nil)
		const ids = 1<<52 - 1
		request := expect.Value(server.Probe(ctx, weft.AnyPeer, 0xfe0<<52, ids))(t)
		id, header := request.Tag&ids, binary.LittleEndian.AppendUint64([]byte{0: 1, 11: 0}, 10_000)
		expect.OK(t, errors.Join(request.Discard(), server.Send(ctx, request.From, 0xfe4<<52|id, header)))
		expect.Value(server.Recv(ctx, request.From, 0xfe1<<52|id, nil))(t)
		expect.OK(t, server.Send(ctx, request.From, 0xfe6<<52|id, nil))
		wantFailure(t, call(), weft.ErrConnReset, true)
		awaitClean(t, map[*weft.Endpoint]int{ep: 0})
	})
}
