package bench

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/weft-fabric/weft"
)

// version changes when a client and a server would no longer do the same work.
const version = 1

// A run goes like this, with the middle part once for each pass:
//
//	client          server
//	request    ->
//	           <-   reply
//	order      ->
//	           <-   start
//	data      <->   data
//	           <-   reply
//	order of 0 ->
const (
	tagRequest = 0x62656e6368_00 + iota
	tagOrder
	tagReply
	tagStart
	tagData
)

const maxControl = 1024

// A request opens a run.
type request struct {
	Version int    `json:"version"`
	Test    string `json:"test"`
	Size    int    `json:"size"`
}

// An order asks for a pass, or with a count of 0 ends the run.
type order struct {
	Count int `json:"count"`
}

// A reply answers a request, or reports on a pass. An error ends the run.
type reply struct {
	Error  string `json:"error,omitempty"`
	Allocs uint64 `json:"allocs"`
}

type message interface{ tag() uint64 }

func (request) tag() uint64 { return tagRequest }
func (order) tag() uint64   { return tagOrder }
func (reply) tag() uint64   { return tagReply }

// A control exchanges the messages that arrange a run.
type control struct {
	ctx  context.Context
	ep   *weft.Endpoint
	peer weft.Peer
}

func (c *control) send(m message) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return c.ep.Send(c.ctx, c.peer, m.tag(), text)
}

// recv fills in m. If c has no peer yet, it adopts the sender.
func (c *control) recv(m message) error {
	got, err := c.ep.Recv(c.ctx, c.peer, m.tag(), make([]byte, maxControl))
	if c.peer == weft.AnyPeer {
		c.peer = got.From
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(got.Buf, m); err != nil {
		return fmt.Errorf("malformed control message: %w", err)
	}
	return nil
}

// recvReply returns the server's reply, or the error in it.
func (c *control) recvReply() (r reply, err error) {
	if err = c.recv(&r); err == nil && r.Error != "" {
		err = fmt.Errorf("the peer says %q", r.Error)
	}
	return r, err
}
