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
)

// A client is an endpoint that has lately made calls, as the server sees it.
type client struct {
	peer  weft.Peer
	ctx   context.Context // ends when it is dropped
	end   context.CancelCauseFunc
	turns chan struct{} // has one for each call that counts against MaxPerClient

	calls  map[uint64]*call // whose replies have yet to be sent
	busy   int              // those, and the refusals and answers to cancels that are being sent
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
	from := s.clientAt(p.From)
	switch old := from.calls[id]; {
	case from.busy >= 2*maxQueued, old != nil && !cancels:
		_ = p.Discard()
		_ = s.ep.Disconnect(p.From)
		return
	case old != nil:
		old.canceled = true
		old.stop(context.Canceled)
		return
	}
	c := s.newCall()
	c.server, c.from, c.id, c.message, c.canceled = s, from, id, *p, cancels
	if c.refused = !cancels && (s.stopping || from.busy >= maxQueued); !cancels && !c.refused {
		c.ctx, c.stop = context.WithCancelCause(context.Background())
		from.calls[id] = c
		s.taken++
	}
	from.active = true
	from.busy++
	s.enqueue(c)
}

func (s *Server) clientAt(peer weft.Peer) *client {
	c := s.clients[peer]
	if c == nil {
		c = &client{peer: peer, turns: make(chan struct{}, s.cfg.MaxPerClient), calls: map[uint64]*call{}}
		c.ctx, c.end = context.WithCancelCause(context.Background())
		s.clients[peer] = c
		go s.watch(c)
	}
	return c
}

// watch drops c once it has gone, or is idle. A receive that is directed at it fails as soon as it
// dies or freezes. Its PeerContext would first wait for the requests that have yet to be received.
func (s *Server) watch(c *client) {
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
	_, err := s.ep.Recv(c.ctx, c.peer, tagNever, nil)
	for errors.Is(err, weft.ErrCanceled) && c.ctx.Err() == nil { // as by the removal of its address
		_, err = s.ep.Recv(c.ctx, c.peer, tagNever, nil)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The receives of a drained endpoint fail too, and its refusals have yet to be sent.
	if timer.Stop(); !s.stopping || s.taken > 0 {
		s.drop(c, err)
	}
}

// drop forgets c, and ends its calls.
func (s *Server) drop(c *client, cause error) {
	if s.clients[c.peer] == c {
		delete(s.clients, c.peer)
	}
	c.end(cause)
	for _, call := range c.calls {
		call.stop(cause)
	}
}

func (s *Server) dropClients(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.clients {
		s.drop(c, cause)
	}
}
