package rpc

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
)

// maxCalls bounds a client's calls that the server still knows of. Further ones wait.
const maxCalls = 1024

// A Client makes calls to one server. Any number of goroutines may use it at once, and it needs no closing.
type Client struct {
	ep         *weft.Endpoint
	server     weft.Peer
	maxSize    int
	injectSize int
	calls      chan struct{}
	visit      atomic.Pointer[context.Context] // the server's PeerContext, when last asked for
}

// NewClient returns a client of the server at a peer of ep. It connects with its first call, and
// again after the connection has ended.
func NewClient(ep *weft.Endpoint, server weft.Peer, cfg *Config) *Client {
	return &Client{ep: ep, server: server, maxSize: cfg.withDefaults().MaxSize, injectSize: ep.Info().Tx.InjectSize, calls: make(chan struct{}, maxCalls)}
}

// Call runs a method with the given body, and returns that of the reply. Its error is an [*Error].
// If ctx ends first, Call returns at once, and the reply is dropped when it comes.
func (c *Client) Call(ctx context.Context, method string, body []byte) ([]byte, error) {
	reply, err := c.Exchange(ctx, method, Message{Body: body})
	return reply.Body, err
}

// Exchange is Call with regions. After a failure the handler may still be using those of the
// request, until they are closed.
func (c *Client) Exchange(ctx context.Context, method string, request Message) (Message, error) {
	x := exchange{Client: c, id: nextID()}
	reply, err := x.run(ctx, method, &request)
	if err != nil {
		return Message{}, &Error{Method: method, Err: err, MayHaveRun: x.sent}
	}
	return reply, nil
}

var (
	// Ids start anywhere, so that a client's are not mistaken for those of its earlier self.
	firstID = sync.OnceValue(rand.Uint64)
	ids     atomic.Uint64

	heads = sync.Pool{New: func() any { return new([2][headSize]byte) }}
)

func nextID() uint64 { return (firstID() + ids.Add(1)) & idMask }

// An exchange is one call.
type exchange struct {
	*Client
	id   uint64
	sent bool // the server may have the request, and has not said that it did not run it
	open bool // more may come from the server
}

func (x *exchange) run(ctx context.Context, method string, request *Message) (Message, error) {
	if len(method) > MaxMethod || len(request.Regions) > MaxRegions {
		return Message{}, fmt.Errorf("a method of %d bytes with %d regions, and the limits are %d and %d: %w",
			len(method), len(request.Regions), MaxMethod, MaxRegions, weft.ErrInvalid)
	}
	select {
	case x.calls <- struct{}{}:
	default:
		select {
		case x.calls <- struct{}{}:
		case <-ctx.Done():
			return Message{}, ctx.Err()
		}
	}
	buffers, _ := heads.Get().(*[2][headSize]byte)
	reply, err := x.roundTrip(ctx, method, request, buffers[0][:0], buffers[1][:])
	if heads.Put(buffers); x.open {
		go x.abandon(x.id)
	} else {
		<-x.calls
	}
	return reply, err
}

func (x *exchange) roundTrip(ctx context.Context, method string, request *Message, out, in []byte) (Message, error) {
	var timeout time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(time.Until(deadline), 1)
	}
	send := weft.Op{Peer: x.server, Tag: tagRequest | x.id, Flags: weft.Tagged}
	if out = appendHeader(out, succeeded, method, timeout, request); len(out)+len(request.Body) <= headSize {
		send = short(x.server, send.Tag, append(out, request.Body...), x.injectSize)
	} else {
		send.Bufs = [][]byte{out, request.Body}
	}
	visit := x.liveVisit()
	msg, err := x.ep.SendRecv(ctx, &send, &weft.Op{Peer: x.server, Tag: tagReply | x.id, Buf: in, Flags: weft.Tagged})
	if err != nil {
		failure, _ := errors.AsType[*weft.Error](err)
		x.sent = failure == nil || failure.Op != "send" || failure.Committed
		x.open = x.sent
		return Message{}, err
	}
	h, body, err := parseHeader(msg.Buf)
	x.sent, x.open = err != nil || notRun[h.status] == nil, err != nil || len(body) != h.length
	switch {
	case err != nil:
		return Message{}, err
	case !x.sent:
		return Message{}, notRun[h.status]
	case h.length > x.maxSize:
		return Message{}, ErrTooLarge
	case x.open:
		if body, err = x.receiveBody(ctx, visit, h.length); err != nil {
			return Message{}, err
		}
	default:
		body = bytes.Clone(body)
	}
	if h.status == failed {
		return Message{}, RemoteError(body)
	}
	return Message{Body: body, Regions: h.regions}, nil
}

// liveVisit returns the context of the connection to the server, or nil if there is none.
func (c *Client) liveVisit() context.Context {
	if visit := c.visit.Load(); visit != nil && (*visit).Err() == nil {
		return *visit
	}
	visit := c.ep.PeerContext(c.server)
	if visit.Err() != nil {
		return nil
	}
	c.visit.Store(&visit)
	return visit
}

// receiveBody waits no longer than the connection lasts that the call was made on, or it could wait for the server's successor.
func (x *exchange) receiveBody(ctx, visit context.Context, length int) ([]byte, error) {
	if visit == nil || visit.Err() != nil {
		visit = x.ep.PeerContext(x.server)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(visit, cancel)()
	body := make([]byte, length)
	msg, err := x.ep.Recv(ctx, x.server, tagBody|x.id, body)
	switch {
	case err != nil && visit.Err() != nil:
		return nil, context.Cause(visit)
	case err != nil:
		return nil, err
	case msg.Len != length:
		return nil, errMalformed
	}
	x.open = false
	return body, nil
}

// abandon cancels a call, and drops what comes for it. Once a visit has ended, nothing of it is left.
func (c *Client) abandon(id uint64) {
	defer func() { <-c.calls }()
	visit := c.liveVisit()
	if visit == nil {
		return
	}
	cancel := short(c.server, tagCancel|id, nil, 0)
	// If that fails, the connection is about to end.
	if c.ep.SendOp(visit, &cancel) == nil {
		visit = c.ep.PeerContext(c.server)
	}
	for {
		msg, err := c.ep.RecvOp(visit, &weft.Op{Peer: c.server, Tag: tagReply | id, Ignore: anyKind, Flags: weft.Tagged})
		if failure, _ := errors.AsType[*weft.Error](err); msg.Tag == tagClosed|id || failure != nil && !failure.Committed {
			return
		}
	}
}
