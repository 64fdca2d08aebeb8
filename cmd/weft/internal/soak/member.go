package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-fabric/weft"
)

// budget is small, so that senders run short of credit now and then.
const budget = 1 << 20

// A member is one process of a soak.
type member struct {
	ep    *weft.Endpoint
	rails int
	self  id
	order atomic.Pointer[order] // the latest

	// Who waits for each posted operation. No context is 0 or used twice.
	contexts atomic.Uint64
	waiting  sync.Map // of a context to a chan weft.Completion

	// tamper lets tests put faults between the checks and the endpoint.
	tamper func(*call)

	mu      sync.Mutex
	out     *json.Encoder
	traffic Traffic // not yet reported
}

// Serve is the work of a member, which lasts until its orders end. The process
// must then exit: Serve waits for no operation, since one may have hung.
func Serve(ctx context.Context, addr weft.Address, rails int, orders io.Reader, reports io.Writer) error {
	return (&member{rails: rails, tamper: func(*call) {}}).serve(ctx, addr, orders, reports)
}

func (m *member) serve(ctx context.Context, addr weft.Address, orders io.Reader, reports io.Writer) (err error) {
	if m.ep, err = open(addr, m.rails); err != nil {
		return err
	}
	defer func() { _ = m.ep.Close() }() // the soak is over
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go m.reap()
	m.out = json.NewEncoder(reports)
	fmt.Fprintln(reports, m.ep.Addr())
	for in := json.NewDecoder(orders); err == nil; {
		switch o := new(order); {
		case in.Decode(o) != nil:
			return nil
		case o.Measure:
			m.report(report{Usage: measure()})
		case m.order.Swap(o) == nil:
			err = m.begin(ctx, o)
		}
	}
	return err
}

// open is patient, since the system may have lent a dead member's port to somebody's connection.
func open(addr weft.Address, rails int) (ep *weft.Endpoint, err error) {
	info := weft.Info{
		Caps:     weft.CapTagged | weft.CapDirectedRecv | weft.CapSource | weft.CapRMA | weft.CapAtomic,
		Src:      addr,
		Endpoint: weft.EndpointAttr{Type: weft.RDM},
		Rx:       weft.RxAttr{TotalBufferedRecv: budget},
	}
	_, hasPort := addr.AddrPort()
	insist(func() bool {
		ep, err = weft.OpenEndpoint(info, &weft.Config{Linger: -1, Rails: railNames(rails)})
		return !hasPort || !errors.Is(err, weft.ErrAddrInUse)
	})
	return ep, err
}

// insist tries for about five seconds.
func insist(try func() (over bool)) {
	for tries := 50; !try() && tries > 0; tries-- {
		time.Sleep(tick)
	}
}

// begin starts the traffic to and from each other seat.
func (m *member) begin(ctx context.Context, first *order) error {
	m.self = first.Self
	for seat, addr := range first.Addrs {
		if seat == m.self.seat() {
			continue
		}
		handle, err := m.ep.AddressVector().Insert(addr)
		if err != nil {
			return err
		}
		l, err := newLink(m, seat, handle)
		if err != nil {
			return err
		}
		go l.run(ctx)
		go (&receiver{member: m, seat: seat, handle: handle}).run(ctx)
	}
	return nil
}

func (m *member) count(t Traffic) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.traffic.add(t)
}

func (m *member) report(r report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.Traffic, m.traffic = m.traffic, Traffic{}
	_ = m.out.Encode(r) // with the supervisor gone, the orders end too
}

func (m *member) fault(kind Kind, peer id, detail string) {
	m.report(report{Peer: peer, Fault: &Fault{kind, detail}})
}
