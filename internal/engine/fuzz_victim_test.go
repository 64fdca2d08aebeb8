package engine_test

import (
	"bytes"
	"log/slog"
	"runtime"
	"testing"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	long        = eager + 100
	openKey     = 1
	readOnlyKey = 2
)

// ink fills the memory that is not the engine's. No peer can know it.
var ink = bytes.Repeat([]byte("\x9e\x37\x79\xb9\x7f\x4a\x7c\x15"), long/8+1)

// A victim is an endpoint with something of every kind for a peer to abuse.
type victim struct {
	t *testing.T
	feed
	cfg   engine.Config
	steps chan func() // of the latest worker
	ep    *engine.Endpoint
	cq    *complete.Queue
	av    *av.Vector
	peer  engine.Addr

	region, readOnly rma.Region
	open             map[uint64][]byte // the buffers of the operations that have yet to end, by context
	posts, successes int
	inked            [][]byte
}

func newVictim(t *testing.T, connected, direct bool) *victim {
	const caps = engine.Msg | engine.Tagged | engine.RMA | engine.Atomic | engine.Send | engine.Recv | engine.Read | engine.Write |
		engine.RemoteRead | engine.RemoteWrite | engine.MultiRecv
	v := &victim{t: t, feed: feed{direct: direct}, cq: complete.NewQueue(), av: av.New(), open: map[uint64][]byte{}}
	limits := request.Limits{Size: 64, IOVLimit: 4}
	open := func(l *loop.Loop) transport.Transport {
		v.steps = make(chan func(), 1)
		return &feedTransport{&v.feed, l, v.steps}
	}
	v.cfg = engine.Config{
		Config: session.Config{Open: open, ID: 1 << 63, Connected: connected, Budget: 32 << 10, Log: slog.New(slog.DiscardHandler)},
		Caps:   caps, Directed: true, Regions: new(rma.Table), Tx: limits, Rx: limits, InjectSize: 64,
	}
	v.region = rma.Region{Mem: memory.Run{Host: v.buffer(long)}, Key: openKey, Rights: engine.RightsOf(engine.RemoteRead | engine.RemoteWrite)}
	v.readOnly = rma.Region{Mem: memory.Run{Host: v.buffer(64)}, Key: readOnlyKey, Rights: engine.RightsOf(engine.RemoteRead)}
	expect.OK(t, v.cfg.Regions.Add(&v.region, true))
	expect.OK(t, v.cfg.Regions.Add(&v.readOnly, true))
	v.ep = engine.NewEndpoint(&v.cfg)
	expect.OK(t, v.ep.BindCQ(v.cq, engine.Send|engine.Recv, false))
	if connected {
		expect.OK(t, v.ep.BindEvents(func(session.Event) {}))
	} else {
		expect.OK(t, v.ep.BindAV(v.av))
		v.peer = expect.Value(v.av.Insert(peerName, wire.Ticket{}))(t)
	}
	return v
}

// buffer returns n zeroes that have ink within their capacity.
func (v *victim) buffer(n int) []byte {
	b := make([]byte, n+16)
	v.reclaim(b[n:])
	return b[:n]
}

// reclaim uses b for something else. From now on it must neither change nor be sent.
func (v *victim) reclaim(b []byte) {
	copy(b, ink)
	v.inked = append(v.inked, b)
}

// do runs step under the lock of the latest worker, on which poke makes progress.
func (v *victim) do(poke func(), step func()) {
	done := make(chan struct{})
	v.steps <- func() {
		step()
		close(done)
	}
	for poke(); len(v.steps) > 0; poke() {
		runtime.Gosched()
	}
	<-done
	poke()
}

func (v *victim) post(start func(*engine.Request, engine.Flags) error, r engine.Request, size int) {
	v.posts++
	r.Buf, r.Context = v.buffer(size), uint64(v.posts)
	if start(&r, 0) == nil {
		v.open[r.Context] = r.Buf
	}
}

// postOperations starts those that the seeds answer, in the order of their ids. The first and the last need none.
func (v *victim) postOperations() {
	access := func(verb wire.Verb, size int, operand []byte) func(*engine.Request, engine.Flags) error {
		a := &request.Access{Access: wire.Access{Verb: verb, Count: 1}, Operand: request.Input{Buf: operand}}
		a.Segments[0].Len = size
		return func(r *engine.Request, _ engine.Flags) error { return v.ep.PostAccess(r, a) }
	}
	to := engine.Request{Peer: v.peer}
	v.post(v.ep.PostRecv, engine.Request{Flags: engine.Tagged, Tag: 2}, 100)
	v.post(v.ep.PostRecv, engine.Request{Flags: engine.MultiRecv}, 100)
	v.post(v.ep.PostSend, engine.Request{Peer: v.peer, Flags: engine.DeliveryComplete}, 8)
	v.post(access(wire.Read, 8, nil), to, 8)
	v.post(access(wire.Write, 8, nil), to, 8)
	v.post(access(wire.Fetch, 8, make([]byte, 8)), to, 8)
	v.post(v.ep.PostSend, to, long)
	v.post(access(wire.Write, long, nil), to, long)
	v.post(v.ep.PostRecv, engine.Request{Peer: v.peer, Flags: engine.Tagged, Tag: 1}, 8)
}

// postWildcards takes whatever is waiting.
func (v *victim) postWildcards() {
	v.post(v.ep.PostRecv, engine.Request{Flags: engine.Tagged, Ignore: ^uint64(0)}, 200)
	v.post(v.ep.PostRecv, engine.Request{}, 20)
}

func (v *victim) reap() {
	var entries []engine.Entry
	if b := v.cq.Poll(1 << 20); !b.IsEmpty() {
		entries = append(entries, b.Entries(1<<20)...)
		b.Take(len(entries))
	}
	for _, e := range entries {
		buf, open := v.open[e.Context]
		switch {
		case e.Context == 0 && e.Flags&engine.RemoteData != 0: // of the peer's access
		case !open, e.Len < 0, e.Len > len(buf):
			v.t.Fatalf("an operation that is open (%t) with %d bytes ended with %+v", open, len(buf), e)
		case e.Context != multiRecvContext || e.Flags&engine.MultiRecv != 0:
			delete(v.open, e.Context)
			if v.reclaim(buf); e.Err == nil {
				v.successes++
			}
		}
	}
}

const multiRecvContext = 2

// close checks that everything ends, and that the peer got at nothing that was not meant for it.
func (v *victim) close() {
	t := v.t
	_ = v.ep.Close() // the peer may have confirmed nothing
	if v.reap(); len(v.open) > 0 {
		t.Errorf("%d operations never ended", len(v.open))
	}
	_ = v.region.Close() // the script may have
	expect.OK(t, v.readOnly.Close())
	expect.OK(t, v.cq.Close())
	expect.OK(t, v.av.Close())
	if !bytes.Equal(v.readOnly.Mem.Host, make([]byte, 64)) {
		t.Error("a read-only region was changed")
	}
	for _, b := range v.inked {
		if !bytes.HasPrefix(ink, b) {
			t.Errorf("%d bytes that were not the engine's were changed", len(b))
		}
	}
	for _, l := range v.links {
		if leaked := bytes.Contains(l.out, ink[:8]); leaked || !l.closed {
			t.Errorf("bytes that were not the engine's were sent: %t; the link was closed: %t", leaked, l.closed)
		}
	}
}
