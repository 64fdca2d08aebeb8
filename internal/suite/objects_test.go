package suite

import (
	"errors"
	"io"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft-fabric/weft"
)

// parts are an endpoint and the objects that it could be bound to.
type parts struct {
	*weft.Endpoint
	domain *weft.Domain
	cq     *weft.CompletionQueue
	av     *weft.AddressVector
	eq     *weft.EventQueue
}

func (k kind) unbound(t testing.TB, s setup) parts {
	t.Helper()
	p := parts{domain: closing(t, must(weft.OpenDomain(k.info(t, s)))(t))}
	p.cq = closing(t, must(p.domain.NewCompletionQueue())(t))
	p.av = closing(t, must(p.domain.NewAddressVector())(t))
	p.eq = closing(t, weft.NewEventQueue())
	p.Endpoint = closing(t, must(p.domain.NewEndpoint(k.info(t, s), &s.config))(t))
	return p
}

func TestEnableNeedsItsQueues(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, first := range []weft.Flags{weft.Send, weft.Recv} {
			p := k.unbound(t, setup{})
			wantError(t, p.Enable(), weft.ErrBadState)
			check(t, p.BindCompletionQueue(p.cq, first))
			wantError(t, p.Enable(), weft.ErrBadState)
			check(t, p.BindCompletionQueue(p.cq, (weft.Send|weft.Recv)&^first))
			if k.typ == weft.MSG {
				wantError(t, p.Enable(), weft.ErrBadState)
				check(t, p.BindEventQueue(p.eq))
			}
			check(t, p.Enable())
		}
	})
}

func TestOneWayEndpointNeedsOneQueue(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		tx := k.unbound(t, setup{info: weft.Info{Caps: weft.CapTagged | weft.CapSend}})
		check(t, errors.Join(tx.BindCompletionQueue(tx.cq, weft.Send), tx.BindAddressVector(tx.av), tx.Enable()))
		rx := k.unbound(t, setup{info: weft.Info{Caps: weft.CapTagged | weft.CapRecv}})
		check(t, errors.Join(rx.BindCompletionQueue(rx.cq, weft.Recv), rx.Enable()))

		check(t, tx.Send(bounded(t), must(tx.av.Insert(rx.Addr()))(t), 1, []byte("one way")))
		(&node{Endpoint: rx.Endpoint}).expect(t, 1, []byte("one way"))
	})
}

func TestEndpointWithoutVectorReceivesAndAnswers(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		p := k.unbound(t, setup{})
		check(t, errors.Join(p.BindCompletionQueue(p.cq, weft.Send|weft.Recv), p.Enable()))
		server, client := &node{Endpoint: p.Endpoint}, k.open(t, setup{})
		check(t, client.Send(bounded(t), client.meet(t, server), 1, []byte("ask")))
		check(t, server.Send(bounded(t), server.expect(t, 1, []byte("ask")).From, 2, []byte("answer")))
		client.expect(t, 2, []byte("answer"))

		wantError(t, errorOf(server.Peer(client.Addr().String())), weft.ErrBadState)
		wantError(t, server.PostSend(&weft.Op{Peer: 1}), weft.ErrBadState)
	})
}

func TestSenselessBindingIsInvalid(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p, other := k.unbound(t, setup{}), k.unbound(t, setup{})
		for _, flags := range []weft.Flags{0, weft.Selective, weft.Tagged, weft.Send | weft.Inject} {
			wantError(t, p.BindCompletionQueue(p.cq, flags), weft.ErrInvalid)
		}
		wantError(t, p.BindCompletionQueue(other.cq, weft.Send), weft.ErrInvalid)
		wantError(t, p.BindAddressVector(other.av), weft.ErrInvalid)
		wantError(t, p.BindCompletionQueue(nil, weft.Send), weft.ErrInvalid)
		wantError(t, p.BindAddressVector(nil), weft.ErrInvalid)
		wantError(t, p.BindEventQueue(nil), weft.ErrInvalid)
		if k.typ == weft.MSG {
			wantError(t, p.BindAddressVector(p.av), weft.ErrInvalid)
		}
		check(t, errors.Join(p.cq.Close(), p.av.Close(), other.cq.Close(), other.av.Close()))
	})
}

func TestSecondBindingIsInvalid(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		n := k.bind(t, setup{})
		cq, av, eq := must(n.domain.NewCompletionQueue())(t), must(n.domain.NewAddressVector())(t), weft.NewEventQueue()
		for _, flags := range []weft.Flags{weft.Send, weft.Recv, weft.Send | weft.Recv} {
			wantError(t, n.BindCompletionQueue(cq, flags), weft.ErrInvalid)
		}
		wantError(t, n.BindAddressVector(av), weft.ErrInvalid)
		if k.typ == weft.MSG {
			wantError(t, n.BindEventQueue(eq), weft.ErrInvalid)
			p := closing(t, must(weft.NewPassiveEndpoint(k.info(t, setup{}), nil))(t))
			check(t, p.BindEventQueue(n.eq))
			wantError(t, p.BindEventQueue(eq), weft.ErrInvalid)
		}
		wantEqual(t, "the bound queue", n.CompletionQueue(), n.cq)
		check(t, errors.Join(cq.Close(), av.Close(), eq.Close())) // the refusals hold no reference
	})
}

func TestOpeningBeyondTheProviderIsInvalid(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		domain := must(weft.OpenDomain(k.info(t, setup{})))(t)
		for field, info := range map[string]weft.Info{
			"caps":           {Caps: weft.CapMsg | weft.CapHMEM},
			"tx.size":        {Tx: weft.TxAttr{Size: 1 << 30}},
			"rx.size":        {Rx: weft.RxAttr{Size: 1 << 30}},
			"tx.iov_limit":   {Tx: weft.TxAttr{IOVLimit: 1 << 20}},
			"rx.iov_limit":   {Rx: weft.RxAttr{IOVLimit: 1 << 20}},
			"tx.inject_size": {Tx: weft.TxAttr{InjectSize: 1 << 30}},
		} {
			_, err := domain.NewEndpoint(k.info(t, setup{info: info}), nil)
			wantMention(t, err, weft.ErrInvalid, field)
		}
		check(t, domain.Close())
	})
}

func TestObjectOfAnotherProviderIsInvalid(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		foreign := parse(t, "tcp://127.0.0.1:1")
		if k.ip {
			foreign = parse(t, "shm://other")
		}
		p := k.unbound(t, setup{})
		wantError(t, errorOf(p.domain.NewEndpoint(weft.Info{Provider: foreign.Provider()}, nil)), weft.ErrInvalid)
		wantError(t, errorOf(p.av.Insert(foreign)), weft.ErrInvalid)
		wantError(t, p.SetAddr(foreign), weft.ErrInvalid)
		wantError(t, p.Connect(foreign, nil), weft.ErrInvalid)
		if !k.ip {
			tcp := kind{fabrics[0], weft.MSG}
			listener, eq := tcp.listen(t, setup{})
			check(t, tcp.bind(t, setup{}).Connect(listener.Addr(), nil))
			wantError(t, p.Accept(awaitEvent(t, eq, weft.EventRequest).Request, nil), weft.ErrInvalid)
			wantError(t, p.TakeOver(listener), weft.ErrInvalid)
		}
	})
}

func TestClosingWhatIsInUseIsBusy(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		used := []io.Closer{a.cq, a.eq, a.domain}
		if k.typ == weft.RDM {
			used[1] = a.AddressVector()
		}
		for _, object := range used {
			wantError(t, object.Close(), weft.ErrBusy)
		}
		a.send(t, weft.Op{Buf: []byte("works"), Flags: weft.Tagged})
		a.succeed(t, 1)
		b.expect(t, 0, []byte("works"))

		check(t, a.Close())
		wantError(t, a.domain.Close(), weft.ErrBusy)
		check(t, errors.Join(used[0].Close(), used[1].Close()))
	})
}

func TestFailureLeavesNothingBehind(t *testing.T) {
	eachFabric(t, func(t *testing.T, f fabric) {
		holder, _ := f.listen(t, setup{})
		taken := setup{info: weft.Info{Src: holder.Addr()}}
		for name, fail := range map[string]func(*testing.T){
			"open": func(t *testing.T) {
				wantError(t, errorOf(weft.Open(holder.Addr().String())), weft.ErrAddrInUse)
			},
			"open passive": func(t *testing.T) {
				wantError(t, errorOf(weft.NewPassiveEndpoint(taken.info, nil)), weft.ErrAddrInUse)
			},
			"enable": func(t *testing.T) {
				wantError(t, kind{f, weft.RDM}.bind(t, taken).Enable(), weft.ErrAddrInUse)
			},
			"connect": func(t *testing.T) {
				n := kind{f, weft.MSG}.bind(t, setup{})
				check(t, n.Connect(f.vacant(t), nil))
				wantError(t, awaitEvent(t, n.eq, weft.EventFailed).Err, weft.ErrConnRefused)
			},
		} {
			files, goroutines := openFiles(), goleak.IgnoreCurrent()
			t.Run(name, fail) // whose clean-up fails if an object is still referred to
			goleak.VerifyNone(t, goroutines)
			wantEqual(t, "descriptors after "+name, strings.Join(filesSince(files), ", "), "")
		}
	})
}

func TestFailedEnableCanBeMended(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		a := k.open(t, setup{})
		b := k.bind(t, setup{info: weft.Info{Src: a.Addr()}})
		wantError(t, b.Enable(), weft.ErrAddrInUse)
		check(t, b.SetAddr(parse(t, k.address)))
		check(t, b.Enable())
		a.peer = a.meet(t, b)
		flush(t, a, b)
	})
}

// wantMention checks the class of err, and that its text has the given words.
func wantMention(t testing.TB, err, want error, words ...string) {
	t.Helper()
	wantError(t, err, want)
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("error %q does not mention %q", err, word)
		}
	}
}
