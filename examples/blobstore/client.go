package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weft-fabric/weft"
)

// A client can be used by any number of goroutines.
type client struct {
	ep     *weft.Endpoint
	server weft.Peer
	lastID atomic.Uint64
}

func dial(address string) (*client, error) {
	addr, err := weft.ParseAddress(address)
	if err != nil {
		return nil, err
	}
	// Discovery picks the provider, and the local address that routes to the server.
	infos, err := weft.GetInfo(weft.Info{Dest: addr})
	if err != nil {
		return nil, err
	}
	c := new(client)
	if c.ep, err = weft.OpenEndpoint(infos[0], nil); err != nil {
		return nil, err
	}
	if c.server, err = c.ep.AddressVector().Insert(addr); err != nil {
		return nil, errors.Join(err, c.ep.Close())
	}
	return c, nil
}

func (c *client) put(ctx context.Context, key string, blob []byte) error {
	_, err := c.call(ctx, request{Put: true, Key: key}, blob, weft.RemoteRead)
	return err
}

// get returns the blob in buf, or in a new buffer if that is too short.
func (c *client) get(ctx context.Context, key string, buf []byte) ([]byte, error) {
	for {
		size, err := c.call(ctx, request{Key: key}, buf, weft.RemoteWrite)
		if err != nil {
			return nil, err
		}
		if size <= len(buf) {
			return buf[:size], nil
		}
		buf = make([]byte, size)
	}
}

// call opens buf to the server for the length of one request.
func (c *client) call(ctx context.Context, req request, buf []byte, right weft.Flags) (size int, err error) {
	region, err := c.ep.Domain().Register(buf, right, nil)
	if err != nil {
		return 0, err
	}
	defer region.Close() // after which the server cannot touch buf, even if ctx cut us short

	req.ReplyTag, req.Buffer = c.lastID.Add(1), region.Remote()
	text, err := json.Marshal(req)
	if err != nil {
		return 0, err
	}
	if len(text) > maxMessage {
		return 0, fmt.Errorf("a key of %d bytes is too long", len(req.Key))
	}
	if err := c.ep.Send(ctx, c.server, requestTag, text); err != nil {
		return 0, err
	}
	// Being directed at the server, this fails if the server dies.
	msg, err := c.ep.Recv(ctx, c.server, req.ReplyTag, make([]byte, maxMessage))
	if err != nil {
		return 0, err
	}
	var rep reply
	if err = json.Unmarshal(msg.Buf, &rep); err == nil && rep.Error != "" {
		err = fmt.Errorf("%s: %s", req.Key, rep.Error)
	}
	return rep.Size, err
}
