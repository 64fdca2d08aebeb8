package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestMissingOperationIsNoSys(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, test := range []struct {
			caps weft.Caps
			post func(*weft.Endpoint, *weft.Op) error
			op   weft.Op
		}{
			{weft.CapMsg, (*weft.Endpoint).PostSend, weft.Op{Flags: weft.Tagged}},
			{weft.CapMsg, (*weft.Endpoint).PostRecv, weft.Op{Flags: weft.Tagged}},
			{weft.CapTagged, (*weft.Endpoint).PostSend, weft.Op{}},
			{weft.CapTagged, (*weft.Endpoint).PostRecv, weft.Op{}},
			{weft.CapMsg | weft.CapRecv, (*weft.Endpoint).PostSend, weft.Op{}},
			{weft.CapMsg | weft.CapSend, (*weft.Endpoint).PostRecv, weft.Op{}},
		} {
			n := k.open(t, setup{info: weft.Info{Caps: test.caps}})
			wantError(t, test.post(n.Endpoint, &test.op), weft.ErrNoSys)
			n.wantQuiet(t)
		}
	})
}

func TestRDMEndpointLacksConnectionCalls(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		listener, eq := k.listen(t, setup{})
		check(t, kind{k.fabric, weft.MSG}.bind(t, setup{}).Connect(listener.Addr(), nil))
		request := awaitEvent(t, eq, weft.EventRequest).Request
		n := k.open(t, setup{})
		wantError(t, n.Connect(listener.Addr(), nil), weft.ErrNoSys)
		wantError(t, n.Accept(request, nil), weft.ErrNoSys)
		check(t, request.Reject(nil))
	})
}

func TestSenselessOperationIsInvalid(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		buf := make([]byte, 8)
		either := []weft.Op{
			{Tag: 1},
			{Flags: weft.Untagged | weft.Tagged},
			{Flags: weft.Selective},
			{Buf: buf, Bufs: halves(buf)},
			{Bufs: make([][]byte, a.Info().Tx.IOVLimit+1)},
		}
		for _, op := range append(either, weft.Op{Flags: weft.Peek}, weft.Op{Flags: weft.MultiRecv}) {
			op.Peer = a.peer
			wantError(t, a.PostSend(&op), weft.ErrInvalid)
			wantFailure(t, a.SendOp(bounded(t), &op), weft.ErrInvalid, false)
		}
		for _, op := range append(either,
			weft.Op{Ignore: 1},
			weft.Op{Flags: weft.Inject},
			weft.Op{Flags: weft.Discard},
			weft.Op{Flags: weft.Peek | weft.Claim | weft.Discard},
			weft.Op{Flags: weft.MultiRecv | weft.Peek, Buf: buf},
			weft.Op{Flags: weft.MultiRecv, Bufs: halves(buf)},
		) {
			wantError(t, a.PostRecv(&op), weft.ErrInvalid)
			wantFailure(t, errorOf(a.RecvOp(bounded(t), &op)), weft.ErrInvalid, false)
		}
		for _, flags := range []weft.Flags{weft.MultiRecv, weft.Claim, weft.Peek | weft.Claim} {
			wantError(t, errorOf(a.RecvOp(bounded(t), &weft.Op{Buf: buf, Flags: flags})), weft.ErrInvalid)
		}
		wantError(t, a.SetMinMultiRecv(-1), weft.ErrInvalid)
		wantError(t, errorOf(a.cq.Wait(bounded(t), nil)), weft.ErrInvalid)
		flush(t, a, b)
		a.wantQuiet(t)
	})
}

// operations returns the outcome of each call that needs n to be enabled.
func operations(t testing.TB, n *node) map[string]error {
	ctx := bounded(t)
	return map[string]error{
		"PostSend": n.PostSend(&weft.Op{Peer: 1}),
		"PostRecv": n.PostRecv(&weft.Op{}),
		"Send":     n.Send(ctx, 1, 0, nil),
		"SendOp":   n.SendOp(ctx, &weft.Op{Peer: 1}),
		"Recv":     errorOf(n.Recv(ctx, weft.AnyPeer, 0, nil)),
		"RecvOp":   errorOf(n.RecvOp(ctx, &weft.Op{})),
		"Probe":    errorOf(n.Probe(ctx, weft.AnyPeer, 0, 0)),
		"Cancel":   n.Cancel(0),
		"Shutdown": n.Shutdown(ctx),
	}
}

// configurations returns the outcome of each call that must come before Enable.
func configurations(t testing.TB, k kind, n *node) map[string]error {
	outcomes := map[string]error{
		"BindCompletionQueue": n.BindCompletionQueue(n.cq, weft.Send),
		"BindAddressVector":   n.BindAddressVector(closing(t, must(n.domain.NewAddressVector())(t))),
		"SetAddr":             n.SetAddr(parse(t, k.address)),
		"TakeOver":            n.TakeOver(closing(t, must(weft.NewPassiveEndpoint(weft.Info{Src: parse(t, k.address)}, nil))(t))),
	}
	if k.typ == weft.MSG {
		outcomes["BindEventQueue"] = n.BindEventQueue(closing(t, weft.NewEventQueue()))
	}
	return outcomes
}

func wantBadState(t testing.TB, outcomes map[string]error) {
	t.Helper()
	for call, err := range outcomes {
		if !errors.Is(err, weft.ErrBadState) {
			t.Errorf("%s: got error %v, want %v", call, err, weft.ErrBadState)
		}
	}
}

func TestCallsOutOfOrderAreBadState(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		n := k.bind(t, setup{})
		wantBadState(t, operations(t, n))
		n.wantQuiet(t)
		check(t, n.Enable())
		wantBadState(t, configurations(t, k, n))
	})
}

func TestCallsAfterCloseAreBadState(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		used, _ := k.connected(t)
		for _, n := range []*node{k.bind(t, setup{}), k.open(t, setup{}), used} {
			addr := n.Addr()
			check(t, n.Close())
			wantBadState(t, operations(t, n))
			wantBadState(t, configurations(t, k, n))
			wantBadState(t, map[string]error{"Enable": n.Enable(), "Close": n.Close()})
			if k.typ == weft.MSG {
				wantError(t, n.Connect(k.vacant(t), nil), weft.ErrBadState)
			}

			check(t, n.cq.Close()) // which stops what made progress for n
			wantBadState(t, operations(t, n))
			wantEqual(t, "address", n.Addr(), addr)
			n.wantQuiet(t)
		}
	})
}

func TestClosedObjectsAreBadState(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		p := k.unbound(t, setup{})
		listener, _ := k.listen(t, setup{})
		check(t, errors.Join(p.cq.Close(), p.av.Close(), p.eq.Close(), listener.Close()))
		wantBadState(t, map[string]error{
			"bind queue":       p.BindCompletionQueue(p.cq, weft.Send),
			"bind vector":      p.BindAddressVector(p.av),
			"bind events":      p.BindEventQueue(p.eq),
			"queue Wait":       errorOf(p.cq.Wait(bounded(t), make([]weft.Completion, 1))),
			"queue WaitFD":     errorOf(p.cq.WaitFD()),
			"queue TryWait":    p.cq.TryWait(),
			"queue Close":      p.cq.Close(),
			"events Wait":      errorOf(p.eq.Wait(bounded(t))),
			"events WaitFD":    errorOf(p.eq.WaitFD()),
			"events TryWait":   p.eq.TryWait(),
			"events Close":     p.eq.Close(),
			"vector Insert":    errorOf(p.av.Insert(listener.Addr())),
			"vector Lookup":    errorOf(p.av.Lookup(1)),
			"vector Remove":    p.av.Remove(1),
			"vector Close":     p.av.Close(),
			"listener Listen":  listener.Listen(),
			"listener SetAddr": listener.SetAddr(parse(t, k.address)),
			"listener Close":   listener.Close(),
			"TakeOver":         p.TakeOver(listener),
		})
		check(t, errors.Join(p.Close(), p.domain.Close()))
		wantBadState(t, map[string]error{
			"NewEndpoint":        errorOf(p.domain.NewEndpoint(weft.Info{}, nil)),
			"NewAddressVector":   errorOf(p.domain.NewAddressVector()),
			"NewCompletionQueue": errorOf(p.domain.NewCompletionQueue()),
			"domain Close":       p.domain.Close(),
		})
	})
}
