package rpc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft"
)

const (
	// maxCalls bounds a client's calls that the server still knows of. Further ones wait.
	maxCalls = 1024
	// bodyWithin is how long a client waits for the body of a reply before it asks whether that is coming.
	bodyWithin = 10 * time.Millisecond
)

// A Client makes calls to one server. Any number of goroutines may use it at once, and it needs no closing.
type Client struct {
	ep         *weft.Endpoint
	server     weft.Peer
	maxSize    int
	injectSize int
	calls      *semaphore
}

// NewClient returns a client of the server at a peer of ep. It connects with its first call, and
// again after the connection has ended.
func NewClient(ep *weft.Endpoint, server weft.Peer, cfg *Config) *Client {
	return &Client{ep: ep, server: server, maxSize: cfg.withDefaults().MaxSize, injectSize: ep.Info().Tx.InjectSize, calls: newSemaphore(maxCalls)}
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

	asked func() error // waits for the cancel that a late body has caused
}

func (x *exchange) run(ctx context.Context, method string, request *Message) (Message, error) {
	if len(method) > MaxMethod || len(request.Regions) > MaxRegions {
		return Message{}, fmt.Errorf("a method of %d bytes with %d regions, and the limits are %d and %d: %w",
			len(method), len(request.Regions), MaxMethod, MaxRegions, weft.ErrInvalid)
	}
	if !x.calls.acquire(ctx) {
		return Message{}, ctx.Err()
	}
	buffers, _ := heads.Get().(*[2][headSize]byte)
	reply, err := x.roundTrip(ctx, method, request, buffers[0][:0], buffers[1][:])
	if heads.Put(buffers); x.open {
		go x.abandon(x.id, x.asked)
	} else {
		x.calls.release()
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
		if body, err = x.receiveBody(ctx, h.length); err != nil {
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

// cancel returns nil when nothing more will come for a call.
func (c *Client) cancel(id uint64) error {
	send := short(c.server, tagCancel|id, nil, 0)
	_, err := c.ep.SendRecv(context.Background(), &send, &weft.Op{Peer: c.server, Tag: tagClosed | id, Flags: weft.Tagged})
	return err
}

var errBodyLost = fmt.Errorf("the connection ended in the middle of the reply: %w", weft.ErrConnReset)

// receiveBody must not wait for ever if the connection has ended since the header, and another has begun.
// A cancel tells: the handler has returned, so it changes nothing, and its answer comes after any body.
func (x *exchange) receiveBody(ctx context.Context, length int) ([]byte, error) {
	wait, stop := context.WithCancel(ctx)
	defer stop()
	c, id := x.Client, x.id
	op, ask := weft.Op{Peer: c.server, Tag: tagBody | id, Buf: make([]byte, length), Flags: weft.Tagged}, sync.OnceValue(func() error { return c.cancel(id) })
	timer := time.AfterFunc(bodyWithin, func() {
		if ask() == nil {
			stop()
		}
	})
	msg, err := c.ep.RecvOp(wait, &op)
	if !timer.Stop() {
		x.asked = ask
	}
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		// It may be this goroutine that was late.
		if !c.consume(ctx, &weft.Op{Peer: op.Peer, Tag: op.Tag, Flags: weft.Tagged | weft.Peek}) {
			return nil, cmp.Or(ctx.Err(), errBodyLost)
		}
		msg, err = c.ep.RecvOp(ctx, &op)
	}
	switch {
	case err != nil:
		return nil, err
	case msg.Len != length:
		return nil, errMalformed
	}
	x.open = false
	return op.Buf, nil
}

// abandon cancels a call, and drops what comes for it.
func (c *Client) abandon(id uint64, asked func() error) {
	defer c.calls.release()
	reply := weft.Op{Peer: c.server, Tag: tagReply | id, Ignore: tagReply ^ tagBody, Flags: weft.Tagged}
	ctx, stop := context.WithCancel(c.ep.PeerContext(c.server))
	defer stop()
	if ctx.Err() == nil {
		go func() {
			// Two cancels at once would get one answer. A server that is draining takes none, but may still reply.
			if asked != nil && asked() == nil || !errors.Is(c.cancel(id), weft.ErrShutdown) {
				stop()
			}
		}()
		for c.consume(ctx, &reply) {
			continue
		}
	}
	for reply.Flags |= weft.Peek | weft.Discard; c.consume(context.Background(), &reply); {
		continue
	}
}

// consume reports whether a receive has found a message.
func (c *Client) consume(ctx context.Context, op *weft.Op) bool {
	_, err := c.ep.RecvOp(ctx, op)
	failure, _ := errors.AsType[*weft.Error](err)
	return err == nil || failure != nil && failure.Committed
}
