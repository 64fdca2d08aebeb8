package rpc

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft"
)

// A Request is a call as its handler sees it. The handler may keep all of it.
type Request struct {
	Method string
	From   weft.Peer
	Message
}

// A Handler answers a request. Its context ends at the call's deadline, when the caller gives up or goes away, and
// when the handler returns. The reply's body must not change afterwards. The caller gets the text of an error.
type Handler func(ctx context.Context, request *Request) (Message, error)

// A Server runs handlers for the calls that come to an endpoint.
type Server struct {
	ep         *weft.Endpoint
	cfg        Config
	injectSize int
	methods    atomic.Pointer[map[string]method]
	handlers   *semaphore
	served     chan struct{} // closed when Serve has returned

	mu      sync.Mutex // guards the rest, and the clients and calls
	clients map[context.Context]*client
	workers
	serving  bool
	stopping bool
	taken    int           // calls that came before that, and are not over
	finished chan struct{} // closed when there are none, once it is stopping
}

type method struct {
	name   string
	handle Handler
}

// NewServer returns a server for the calls that come to ep.
func NewServer(ep *weft.Endpoint, cfg *Config) *Server {
	s := &Server{
		ep: ep, cfg: cfg.withDefaults(), injectSize: ep.Info().Tx.InjectSize,
		served: make(chan struct{}), finished: make(chan struct{}), clients: map[context.Context]*client{},
	}
	s.handlers = newSemaphore(s.cfg.MaxHandlers)
	s.roused.L = &s.mu
	s.methods.Store(&map[string]method{})
	return s
}

// Handle sets the handler of a method. It may be called at any time.
func (s *Server) Handle(name string, h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	methods := maps.Clone(*s.methods.Load())
	methods[name] = method{name, h}
	s.methods.Store(&methods)
}

var errServed = errors.New("rpc: the server has been served or shut down before")

// Serve takes calls. It returns nil once all are answered, after [Server.Shutdown] or a drain of the
// endpoint. If that is closed instead, it ends the contexts of the handlers, waits for them, and returns the error.
func (s *Server) Serve() error {
	s.mu.Lock()
	again := s.serving
	s.serving = true
	if s.mu.Unlock(); again {
		return errServed
	}
	return s.serve()
}

func (s *Server) serve() error {
	defer close(s.served)
	for {
		p, err := s.ep.Probe(context.Background(), weft.AnyPeer, tagRequest, anyKind|idMask)
		if err != nil {
			if errors.Is(err, weft.ErrShutdown) {
				err = nil
			} else {
				s.dropClients(err)
			}
			s.dismiss()
			s.dropClients(err)
			return err
		}
		s.take(&p)
	}
}

// Shutdown ends s in good order, so that no call is left without an answer or a refusal. It refuses
// further calls with [ErrRefused], waits for those under way, and then drains the endpoint and shuts
// that down. The endpoint is the caller's to close. If ctx ends first, so do the contexts of the handlers.
func (s *Server) Shutdown(ctx context.Context) (err error) {
	s.mu.Lock()
	if !s.stopping {
		if s.stopping = true; s.taken == 0 {
			close(s.finished)
		}
	}
	if !s.serving {
		s.serving = true
		go func() { _ = s.serve() }() // for the refusals
	}
	s.mu.Unlock()
	// Handlers may make calls of their own, whose replies a drained endpoint would not get.
	if err = await(ctx, s.finished); err == nil {
		err = s.ep.Drain(ctx)
	}
	if err == nil {
		err = await(ctx, s.served)
	}
	if err != nil {
		s.dropClients(err)
		return err
	}
	return s.ep.Shutdown(ctx)
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
