package rpc

import (
	"context"
	"errors"
	"time"

	"github.com/weft-fabric/weft"
)

const (
	// maxQueued is the number of a client's calls from which a server refuses more. At twice
	// that the client is not even taking its refusals, and is disconnected.
	maxQueued = 4 * maxCalls
	// keepIdle is how long, give or take as much, a client without calls is remembered and watched.
	keepIdle = time.Second
	// shares is the number of parts of MaxSize in which long requests are counted.
	shares = 256
)

// A client is a connection that has lately brought calls.
type client struct {
	conn    context.Context
	ctx     context.Context // ends with that, or when it is dropped
	end     context.CancelCauseFunc
	turns   *semaphore // of MaxPerClient
	room    *semaphore // of the shares of MaxSize
	hoarder *semaphore // is held by the call that is taking shares

	calls  map[uint64]*call // whose replies or refusals have yet to be sent
	busy   int              // those, and the answers to cancels that are being sent
	active bool             // since the watch last looked
}

// take has a worker see to a client's message, if that needs one. It does not block.
func (s *Server) take(p *weft.Pending) {
	id, cancels := p.Tag&idMask, p.Tag&^idMask != tagRequest
	if cancels {
		_ = p.Discard()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	from := s.clientOf(p)
	switch old := from.calls[id]; {
	case from.busy >= 2*maxQueued, old != nil && !cancels:
		_ = p.Discard()
		_ = s.ep.Disconnect(p.From)
		return
	case old != nil:
		old.canceled = true
		old.abort(context.Canceled)
		return
	}
	c := s.newCall()
	c.server, c.from, c.id, c.message, c.canceled = s, from, id, *p, cancels
	if !cancels {
		from.calls[id] = c
		if c.refused = s.stopping || from.busy >= maxQueued; !c.refused {
			c.ctx = new(callContext)
			s.taken++
		}
	}
	from.active = true
	from.busy++
	s.enqueue(c)
}

func (s *Server) clientOf(p *weft.Pending) *client {
	conn := p.Context()
	c := s.clients[conn]
	if c == nil {
		c = &client{conn: conn, calls: map[uint64]*call{}}
		c.turns, c.room, c.hoarder = newSemaphore(s.cfg.MaxPerClient), newSemaphore(shares), newSemaphore(1)
		c.ctx, c.end = context.WithCancelCause(conn)
		s.clients[conn] = c
		go s.watch(c, p.From)
	}
	return c
}

// watch drops c once it has gone, or is idle.
func (s *Server) watch(c *client, peer weft.Peer) {
	var timer *time.Timer
	s.mu.Lock()
	timer = time.AfterFunc(keepIdle, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if c.busy == 0 && !c.active {
			s.drop(c, nil)
		} else if c.active = false; c.ctx.Err() == nil {
			timer.Reset(keepIdle)
		}
	})
	s.mu.Unlock()
	// A receive that is directed at a peer has the connection end if that freezes.
	_, err := s.ep.Recv(c.ctx, peer, tagNever, nil)
	for errors.Is(err, weft.ErrCanceled) && c.ctx.Err() == nil { // as by the removal of its address
		_, err = s.ep.Recv(c.ctx, peer, tagNever, nil)
	}
	if err == nil || errors.Is(err, weft.ErrTruncated) {
		_ = s.ep.Disconnect(peer)
	}
	<-c.ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	timer.Stop()
	s.drop(c, context.Cause(c.ctx))
}

// drop forgets c, and ends its calls.
func (s *Server) drop(c *client, cause error) {
	if s.clients[c.conn] == c {
		delete(s.clients, c.conn)
	}
	c.end(cause)
	for _, call := range c.calls {
		call.abort(cause)
	}
}

func (s *Server) dropClients(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.clients {
		s.drop(c, cause)
	}
}
