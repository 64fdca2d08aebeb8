package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

// request has a new node connect to a new listener, and returns the event that asks.
func (k kind) request(t testing.TB, data []byte) (*node, weft.Event) {
	t.Helper()
	listener, eq := k.listen(t, setup{})
	n := k.bind(t, setup{})
	check(t, n.Connect(listener.Addr(), data))
	event := awaitEvent(t, eq, weft.EventRequest)
	wantEqual(t, "listener", event.Request.Listener, listener)
	return n, event
}

func TestAcceptConnectsBothSides(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		a, asked := k.request(t, nil)
		b := k.bind(t, setup{})
		var events [2]weft.Event
		wantEqual(t, "events before the answer", a.eq.Poll(events[:]), 0)
		a.send(t, weft.Op{Buf: []byte("early"), Flags: weft.Tagged})
		a.wantQuiet(t)

		accepted := inBackground(func() error { return b.Accept(asked.Request, nil) })
		wantEqual(t, "connector", awaitEvent(t, a.eq, weft.EventConnected).Endpoint, a.Endpoint)
		wantEqual(t, "acceptor's events by now", b.eq.Poll(events[:]), 1)
		wantEqual(t, "kind", events[0].Kind, weft.EventConnected)
		wantEqual(t, "acceptor", events[0].Endpoint, b.Endpoint)
		check(t, accepted())
		b.expect(t, 0, []byte("early"))
		a.succeed(t, 1)

		wantError(t, asked.Request.Reject(nil), weft.ErrInvalid)
		wantError(t, k.bind(t, setup{}).Accept(asked.Request, nil), weft.ErrInvalid)
		wantError(t, a.Connect(asked.Request.Listener.Addr(), nil), weft.ErrBadState)
	})
}

func TestRefusalFailsWhatWaitedForTheConnection(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		for name, refuse := range map[string]func(*weft.ConnRequest) error{
			"reject":         func(r *weft.ConnRequest) error { return r.Reject(nil) },
			"close listener": func(r *weft.ConnRequest) error { return r.Listener.Close() },
		} {
			t.Run(name, func(t *testing.T) {
				n, asked := k.request(t, nil)
				n.send(t, weft.Op{})
				n.recv(t, weft.Op{})
				check(t, refuse(asked.Request))
				wantError(t, awaitEvent(t, n.eq, weft.EventFailed).Err, weft.ErrConnRefused)
				for _, c := range n.reap(t, 2) {
					wantFailure(t, c.Err, weft.ErrConnRefused, false)
				}
				wantError(t, n.PostSend(&weft.Op{}), weft.ErrNotConnected)
				wantError(t, k.bind(t, setup{}).Accept(asked.Request, nil), weft.ErrInvalid)
			})
		}
	})
}

func TestLeavingReachesThePeerAsAnEvent(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		for name, leave := range map[string]func(*node) error{
			"shutdown": func(n *node) error { return n.Shutdown(bounded(t)) },
			"close":    (*node).Close,
		} {
			t.Run(name, func(t *testing.T) {
				a, b := k.connected(t)
				b.recv(t, weft.Op{Context: 1})
				check(t, a.Send(bounded(t), weft.AnyPeer, 0, []byte("last")))
				check(t, leave(a))
				check(t, awaitEvent(t, b.eq, weft.EventShutdown).Err)
				wantFailure(t, b.next(t, 1).Err, weft.ErrShutdown, false)
				b.expect(t, 0, []byte("last"))
				wantError(t, errorOf(b.Recv(bounded(t), weft.AnyPeer, 0, nil)), weft.ErrShutdown)
				wantError(t, b.PostSend(&weft.Op{}), weft.ErrNotConnected)
			})
		}
	})
}

func TestConnectionDataUpToTheLimit(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		const limit = 256
		for _, sizes := range [][2]int{{0, limit}, {limit, 0}, {limit, limit}, {1, 1}} {
			question, answer, excess := payload(1, sizes[0]), payload(2, sizes[1]), make([]byte, limit+1)

			a, asked := k.request(t, question)
			wantBytes(t, asked.Data, question)
			b := k.bind(t, setup{})
			wantEqual(t, "limits", [2]int{b.MaxConnData(), asked.Request.Listener.MaxConnData()}, [2]int{limit, limit})
			wantError(t, b.Connect(asked.Request.Listener.Addr(), excess), weft.ErrInvalid)
			wantError(t, b.Accept(asked.Request, excess), weft.ErrInvalid)
			check(t, b.Accept(asked.Request, answer))
			wantBytes(t, awaitEvent(t, a.eq, weft.EventConnected).Data, answer)

			a, asked = k.request(t, question)
			wantError(t, asked.Request.Reject(excess), weft.ErrInvalid)
			check(t, asked.Request.Reject(answer))
			wantBytes(t, awaitEvent(t, a.eq, weft.EventFailed).Data, answer)
		}
	})
}

func TestConnectDefaultsToDest(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		wantError(t, k.bind(t, setup{}).Connect(weft.Address{}, nil), weft.ErrInvalid)
		listener, eq := k.listen(t, setup{})
		check(t, k.bind(t, setup{info: weft.Info{Dest: listener.Addr()}}).Connect(weft.Address{}, nil))
		awaitEvent(t, eq, weft.EventRequest)
	})
}

func TestUnconnectedEndpointTakesOnlyReceives(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		b := k.open(t, setup{})
		wantError(t, b.PostSend(&weft.Op{}), weft.ErrNotConnected)
		wantError(t, errorOf(b.PeerAddr(weft.AnyPeer)), weft.ErrNotConnected)
		b.recv(t, weft.Op{Buf: make([]byte, 8)})
		a, asked := k.request(t, nil)
		check(t, b.Accept(asked.Request, nil))
		a.send(t, weft.Op{Buf: []byte("first")})
		wantBytes(t, b.succeed(t, 1)[0].Buf, []byte("first"))
	})
}

func TestListenNeedsAnEventQueueAndHappensOnce(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		eq := closing(t, weft.NewEventQueue())
		p := closing(t, must(weft.NewPassiveEndpoint(k.info(t, setup{}), nil))(t))
		wantError(t, p.Listen(), weft.ErrBadState)
		check(t, errors.Join(p.BindEventQueue(eq), p.Listen()))
		wantError(t, eq.Close(), weft.ErrBusy)
		wantBadState(t, map[string]error{
			"Listen":   p.Listen(),
			"SetAddr":  p.SetAddr(parse(t, k.address)),
			"TakeOver": k.bind(t, setup{}).TakeOver(p),
		})
	})
}
