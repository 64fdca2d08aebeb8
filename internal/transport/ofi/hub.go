package ofi

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/libfabric"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/random"
)

const (
	// maxBody bounds the bytes of the stream in one datagram, and minBody is the least that a provider must take.
	// Each datagram costs the provider time, while the pages of a buffer that is not registered cost nothing until they are used.
	maxBody, minBody = 1023 << 10, 256
	// maxPinnedBody takes its place where buffers are locked in memory.
	maxPinnedBody = 127 << 10
	// The posted receives take about so much memory, unless that would make them too few or too many.
	recvBytes, minRecvs, maxRecvs = 1 << 20, 8, 256
)

// A hub is a libfabric endpoint, and what its connections share.
type hub struct {
	libfabric.Endpoint
	libfabric.Attr
	t    *Transport
	ip   netip.Addr
	body int    // the longest that it receives
	id   uint64 // is never used again

	stale bool
	timer loop.Timer

	pool
	spent    list.FIFO[*op] // receives to post again
	arrivals list.FIFO[*op]
	conns    map[uint64]*conn // by token
	peers    map[string]*peer // by name
	met      int              // the peers that the map has had
	domains  map[domainKey]*domain
}

func openHub(t *Transport, ip netip.Addr) (*hub, error) {
	ep, err := t.p.lib.Open(t.p.Offer, ip)
	if err != nil {
		return nil, err
	}
	h := &hub{Endpoint: ep, Attr: ep.Attr(), t: t, ip: ip, id: random.Uint64()}
	h.conns, h.peers, h.domains = map[uint64]*conn{}, map[string]*peer{}, map[domainKey]*domain{}
	if h.body = min(h.MaxMessage-h.Prefix-headerSize, maxBody); h.WantsRegions {
		h.body = min(h.body, maxPinnedBody)
	}
	if h.body < minBody {
		err = errno.NoSys.With(fmt.Sprintf("the messages of %s have at most %d bytes", t.p.Provider, h.MaxMessage))
	}
	for i := 0; err == nil && i < h.recvs(); i++ {
		var o *op
		if o, err = h.take(); err == nil {
			o.Verb, o.Local = libfabric.Recv, memory.Run{Host: o.buffer}
			h.spent.Push(o)
		}
	}
	if err == nil && len(h.free) == 0 {
		err = h.grow() // so that a send which finds no memory has another to wait for
	}
	if err == nil {
		err = h.restock()
	}
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *hub) recvs() int { return min(max(recvBytes/h.body, minRecvs), maxRecvs, h.Recvs) }

// restock posts the receives that have been used. That waits for the next poll, so that it does not delay a reply.
func (h *hub) restock() error {
	for ; h.spent.Len() > 0; h.spent.Skip() {
		o := *h.spent.At(0)
		if err := h.Post(&o.Op); errors.Is(err, errno.Again) {
			break
		} else if err != nil {
			return err
		}
		o.posted = true
	}
	return nil
}

// fetch makes progress, and reports whether anything has completed. It calls no handler.
func (h *hub) fetch() bool {
	if h.spent.Len() > 0 {
		h.failAll(h.restock(), nil)
	}
	done := h.Poll()
	for i := range done {
		o, err := h.ops[done[i].Op], done[i].Err
		if o == nil || !o.posted {
			continue // of an inject, or of the provider's own; the socket tells of a peer's end
		}
		switch o.posted = false; {
		case o.Verb != libfabric.Recv:
			h.complete(o, err)
		case err != nil:
			h.spent.Push(o)
		default:
			o.size = done[i].Len
			h.arrivals.Push(o)
		}
	}
	h.t.stirred = h.t.stirred || len(done) > 0
	return len(done) > 0
}

// complete ends an op that is not a receive.
func (h *hub) complete(o *op, err error) {
	o.to.ops--
	c := o.conn
	if c == nil {
		h.give(o)
		return
	}
	if c.fail(err); o.Verb == libfabric.Send {
		h.give(o)
		c.sendEnded()
	} else {
		c.pieceEnded(o)
	}
}

// deliver hands what has arrived to its connections.
func (h *hub) deliver() {
	for h.arrivals.Len() > 0 {
		o := h.arrivals.Pop()
		if b := o.buffer[:min(max(o.size, 0), len(o.buffer))]; len(b) >= h.Prefix+headerSize {
			head := parseHeader(b[h.Prefix:])
			if c := h.conns[head.token]; c != nil {
				c.arrive(head, b[h.Prefix+headerSize:])
			}
		}
		h.spent.Push(o)
	}
}

// failAll fails the connections to a peer, or all of them, unless err is nil.
func (h *hub) failAll(err error, to *peer) {
	if err == nil {
		return
	}
	for _, c := range h.conns {
		if to == nil || c.peer == to {
			c.fail(err)
		}
	}
}

func (h *hub) close() {
	h.t.loop.Stop(&h.timer)
	for _, p := range h.peers {
		h.t.loop.Stop(&p.timer)
	}
	if h.Close() {
		h.unmap()
	} else {
		stuck.Store(h, true)
	}
}
