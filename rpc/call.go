package rpc

import (
	"context"
	"fmt"
	"time"

	"github.com/weft-fabric/weft"
)

// A call is the server's work for one request, or for a cancel that has come after its reply.
type call struct {
	server  *Server
	from    *client
	id      uint64
	message weft.Pending
	next    *call // in the queue

	ctx      *callContext // nil unless the request has been taken
	refused  bool
	canceled bool // guarded by the server's lock
	hasTurn  bool
	shares   int
	waited   time.Duration // for a long request
}

// run releases the server's lock meanwhile.
func (c *call) run() {
	s := c.server
	s.mu.Unlock()
	switch {
	case c.refused:
		_ = c.message.Discard()
		c.reply(refused, &Message{})
	case c.ctx != nil:
		outcome, reply := c.handle()
		if c.ctx.stop(nil); outcome != statuses {
			c.reply(outcome, &reply)
		}
	}
	s.mu.Lock()
	if c.ctx != nil || c.refused {
		delete(c.from.calls, c.id)
	}
	if c.canceled {
		s.mu.Unlock()
		c.send(short(c.message.From, tagClosed|c.id, nil, 0))
		s.mu.Lock()
	}
	if c.from.busy--; c.ctx != nil {
		if s.taken--; s.taken == 0 && s.stopping {
			close(s.finished)
		}
	}
	for range c.shares {
		c.from.room.release()
	}
	if c.hasTurn {
		c.from.turns.release()
	}
}

// abort ends the context of a request that has been taken.
func (c *call) abort(cause error) {
	if c.ctx != nil {
		c.ctx.stop(cause)
	}
}

// handle returns the status statuses if the caller has given up or gone, so that nobody waits for a reply.
func (c *call) handle() (status, Message) {
	s := c.server
	if c.message.Len-headSize > s.cfg.MaxSize {
		_ = c.message.Discard()
		return tooLarge, Message{}
	}
	h, body, ok := c.receive()
	m := (*s.methods.Load())[string(h.method)]
	switch {
	case c.ctx.Err() != nil:
		return statuses, Message{}
	case !ok:
		return malformed, Message{}
	case h.length > s.cfg.MaxSize:
		return tooLarge, Message{}
	case m.handle == nil:
		return noMethod, Message{}
	}
	ctx := context.Context(c.ctx)
	if h.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, h.timeout-c.waited)
		defer cancel()
	}
	if !c.takeTurn(ctx) || !s.handlers.acquire(ctx) {
		if c.ctx.Err() != nil {
			return statuses, Message{}
		}
		return expired, Message{}
	}
	reply, err := m.handle(ctx, &Request{Method: m.name, From: c.message.From, Message: Message{Body: body, Regions: h.regions}})
	if s.handlers.release(); err == nil && len(reply.Regions) > MaxRegions {
		err = fmt.Errorf("the reply has %d regions, and the limit is %d", len(reply.Regions), MaxRegions)
	}
	switch {
	case c.ctx.Err() != nil:
		return statuses, Message{}
	case err != nil:
		return failed, Message{Body: []byte(err.Error())}
	}
	return succeeded, reply
}

// receive takes the request, and reports whether it is whole. A long one waits for room and its turn first, without memory of ours.
func (c *call) receive() (h header, body []byte, ok bool) {
	var (
		msg weft.Message
		err = context.Canceled
	)
	long := c.message.Len > headSize
	if long {
		defer func(arrived time.Time) { c.waited = time.Since(arrived) }(time.Now())
	}
	if !long || c.takeRoom() && c.takeTurn(c.ctx) {
		msg, err = c.message.Recv(c.ctx, make([]byte, c.message.Len))
	}
	if err != nil {
		_ = c.message.Discard() // unless it has been consumed
		c.ctx.stop(err)
		return h, nil, false
	}
	h, body, err = parseHeader(msg.Buf)
	return h, body, err == nil && len(body) == h.length
}

func (c *call) takeTurn(ctx context.Context) bool {
	c.hasTurn = c.hasTurn || c.from.turns.acquire(ctx)
	return c.hasTurn
}

func (c *call) takeRoom() bool {
	// Two that took their shares by turns could each get stuck with half.
	if !c.from.hoarder.acquire(c.ctx) {
		return false
	}
	defer c.from.hoarder.release()
	need := min(c.message.Len/max(c.server.cfg.MaxSize/shares, 1)+1, shares)
	for c.shares < need && c.from.room.acquire(c.ctx) {
		c.shares++
	}
	return c.shares == need
}

func (c *call) reply(s status, m *Message) {
	buffers, _ := heads.Get().(*[2][headSize]byte)
	defer heads.Put(buffers)
	head := appendHeader(buffers[0][:0], s, "", 0, m)
	whole := len(head)+len(m.Body) <= headSize
	if whole {
		head = append(head, m.Body...)
	}
	if c.send(short(c.message.From, tagReply|c.id, head, c.server.injectSize)) && !whole {
		c.send(weft.Op{Peer: c.message.From, Tag: tagBody | c.id, Buf: m.Body, Flags: weft.Tagged})
	}
}

// send fails only with the connection, and so with the client's call.
func (c *call) send(op weft.Op) bool { return c.server.ep.SendOp(c.from.ctx, &op) == nil }
