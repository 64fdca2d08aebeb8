//go:build unix

package suite

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
)

// faultServeEcho returns the address of a server that sends every message back,
// until the test ends. It keeps nothing of a client that has left.
func faultServeEcho(t *testing.T, k kind) weft.Address {
	n, ctx := k.open(t, setup{}), t.Context()
	var wg sync.WaitGroup
	defer t.Cleanup(wg.Wait)
	if k.typ == weft.RDM {
		wg.Go(func() { faultEcho(ctx, n.Endpoint) })
		return n.Addr()
	}
	listener, eq := k.listen(t, setup{})
	info := k.info(t, setup{})
	wg.Go(func() {
		for {
			event, err := eq.Wait(ctx)
			if err != nil {
				return
			} else if event.Kind != weft.EventRequest {
				continue
			}
			ep, err := n.domain.NewEndpoint(info, nil)
			if err == nil {
				err = errors.Join(ep.BindCompletionQueue(n.cq, weft.Send|weft.Recv), ep.BindEventQueue(eq), ep.Accept(event.Request, nil))
			}
			if err != nil {
				t.Error(err)
				return
			}
			wg.Go(func() { faultEcho(ctx, ep) })
		}
	})
	return listener.Addr()
}

// faultEcho serves ep until nothing more can come, and closes it.
func faultEcho(ctx context.Context, ep *weft.Endpoint) {
	for {
		pending, err := ep.Probe(ctx, weft.AnyPeer, 0, 0)
		if err != nil {
			_ = ep.Close()
			return
		}
		// A client's failure is its own.
		if msg, err := pending.Recv(ctx, make([]byte, pending.Len)); err == nil {
			_ = ep.Send(ctx, msg.From, 0, msg.Buf)
		}
	}
}

// A faultClient calls an echo server. Unlike a node, it leaves nothing with the
// test, and can be opened by any goroutine.
type faultClient struct {
	*weft.Endpoint
	server weft.Address
	peer   weft.Peer
	parts  []io.Closer
}

func faultNewClient(info weft.Info, config *weft.Config, server weft.Address) (*faultClient, error) {
	if info.Endpoint.Type == weft.RDM {
		ep, err := weft.OpenEndpoint(info, config)
		return &faultClient{Endpoint: ep, server: server, parts: []io.Closer{ep}}, err
	}
	domain, err := weft.OpenDomain(info)
	if err != nil {
		return nil, err
	}
	ep, err := domain.NewEndpoint(info, config)
	if err != nil {
		return nil, err
	}
	cq, err := domain.NewCompletionQueue()
	eq := weft.NewEventQueue()
	c := &faultClient{Endpoint: ep, server: server, parts: []io.Closer{domain, cq, eq, ep}}
	return c, errors.Join(err, ep.BindCompletionQueue(cq, weft.Send|weft.Recv), ep.BindEventQueue(eq), ep.Enable())
}

// client returns a faultClient that is closed when the test ends.
func (k kind) client(t *testing.T, s setup, server weft.Address) *faultClient {
	t.Helper()
	c := must(faultNewClient(k.info(t, s), &s.config, server))(t)
	t.Cleanup(func() { _ = c.Close() }) // its server may be gone
	return c
}

// send connects, the first time.
func (c *faultClient) send(ctx context.Context, message []byte) (err error) {
	if server := c.server; server != (weft.Address{}) {
		if c.server = (weft.Address{}); c.AddressVector() != nil {
			c.peer, err = c.AddressVector().Insert(server)
		} else {
			err = c.Connect(server, nil)
		}
	}
	if err != nil {
		return err
	}
	return c.Send(ctx, c.peer, 0, message)
}

func (c *faultClient) echo(ctx context.Context, message []byte) error {
	if err := c.send(ctx, message); err != nil {
		return err
	}
	got, err := c.Recv(ctx, c.peer, 0, make([]byte, len(message)))
	if err == nil && !bytes.Equal(got.Buf, message) {
		return errors.New("the echo differs")
	}
	return err
}

func (c *faultClient) Close() (err error) {
	for _, part := range slices.Backward(c.parts) {
		err = errors.Join(err, part.Close())
	}
	return err
}
