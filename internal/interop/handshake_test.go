package interop

import (
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestRequestSplitAtEveryByte(t *testing.T) {
	n := openRDM(t)
	for at := 1; at < 40; at++ {
		s := newScript(t)
		peer, l := n.insert(s.at), s.dial(n.at())
		l.writeSplit(control(little, request, s.card.bytes()), at)
		l.wantAnswer(accept)
		l.exchange(n, peer)
	}
}

func TestAcceptAndFirstFrameSplitAtEveryByte(t *testing.T) {
	n, early := openRDM(t), tagged(2, []byte("early")).withData(9).bytes(little, 0)
	for at := 1; at < 40+len(early); at++ {
		s := newScript(t)
		n.send(weft.Op{Peer: n.insert(s.at), Buf: []byte("first")})
		l, private := s.called()
		l.writeSplit(slices.Concat(s.acceptance(private), early), at)
		l.take(frame{payload: []byte("first")})
		n.reap(0, nil)
		n.wantMessage(2, []byte("early"))
	}
}

func TestCards(t *testing.T) {
	n, first := openRDM(t), newScript(t)
	n.send(weft.Op{Peer: n.insert(first.at)})
	_, private := first.called()
	own := parseCard(private)
	if own.version != 1 || own.features != 0 || own.port != n.at().Port() || own.pid == 0 {
		t.Fatalf("Weft at %v requests with %+v", n.at(), own)
	}
	for _, test := range []struct {
		asked, want card
		surplus     int
	}{
		{card{version: 0}, card{version: 0}, 0},
		{card{version: 1}, card{version: 0x81}, 0},
		{card{version: 2}, card{version: 0x81}, 248},
		{card{version: 1, features: 0x7e}, card{version: 0x81}, 0},
		{card{version: 1, features: 0x7f}, card{version: 0x81, features: 1}, 0},
	} {
		s := newScript(t)
		test.asked.port, test.asked.pid = s.at.Port(), 7
		test.want.port, test.want.pid = s.at.Port(), own.pid
		l := s.dial(n.at())
		l.write(control(little, request, append(test.asked.bytes(), pattern(1, test.surplus)...)))
		wantBytes(t, l.wantAnswer(accept), test.want.bytes())
		l.sync()
	}
}

func TestBigEndianPeer(t *testing.T) {
	for _, role := range []string{"dials", "accepts"} {
		t.Run(role, func(t *testing.T) {
			n, s := openRDM(t), newScript(t)
			s.order = big
			peer := n.insert(s.at)
			var l *link
			if role == "dials" {
				l = s.request(n)
				if answer := parseCard(l.wantAnswer(accept)); answer.version != 0 {
					t.Errorf("version %#x agreed, though C's rendezvous is unsound in this order", answer.version)
				}
			}
			n.send(weft.Op{Peer: peer, Buf: []byte("out"), Tag: 1, Data: 2, Flags: weft.Tagged | weft.RemoteData | weft.DeliveryComplete})
			if l == nil {
				l = s.answer()
			}
			l.want(tagged(1, []byte("out")).withData(2).acked())
			l.send(ack, tagged(3, []byte("in")).withData(4).acked())
			l.want(ack)
			n.reap(0, nil)
			if msg := n.wantMessage(3, []byte("in")); msg.Data != 4 || msg.From != peer {
				t.Errorf("got %+v", msg)
			}
		})
	}
}

func TestUnfitRequestsAreRefused(t *testing.T) {
	n, bystander, peer := connected(t)
	s := newScript(t)
	good := control(little, request, s.card.bytes())
	for name, test := range map[string]struct {
		text     []byte
		rejected bool // before the hang-up
	}{
		"ofi_rxm":          {control(little, request, append([]byte{1, 2, 4, 3}, make([]byte, 20)...)), true},
		"MSG endpoint":     {control(little, request, nil), true},
		"short card":       {control(little, request, s.card.bytes()[:7]), true},
		"wrong version":    {append([]byte{2}, good[1:]...), false},
		"wrong type":       {control(little, accept, s.card.bytes()), false},
		"too much private": {control(little, request, make([]byte, 257)), false},
	} {
		t.Log(name)
		l := s.dial(n.at())
		if l.write(test.text); test.rejected {
			l.wantAnswer(reject)
		}
		l.wantEnd()
		bystander.exchange(n, peer)
	}
}

func TestFirewalledPeerIsNotDialed(t *testing.T) {
	n, s := openRDM(t), newScript(t)
	s.card.features = 1
	peer, l := n.insert(s.at), s.connect(n)
	l.exchange(n, peer)
	expect.OK(t, l.CloseWrite())
	l.wantEnd()
	expect.Error(t, n.Send(expect.Context(t), peer, 1, nil), weft.ErrUnreachable)
	s.connect(n).exchange(n, peer)
}

func TestStrangerIsAnsweredAndAdopted(t *testing.T) {
	n, s := openRDM(t), newScript(t)
	l := s.connect(n)
	l.send(tagged(1, nil))
	l.exchange(n, n.wantMessage(1, nil).From)
	l.exchange(n, n.insert(s.at))
}

func TestPeerReachesFirstContext(t *testing.T) {
	info := weft.Info{Src: address(t, anyPort(loopback)), Endpoint: weft.EndpointAttr{TxContexts: 2, RxContexts: 2}}
	domain := closing(t, expect.Value(weft.OpenDomain(info))(t))
	scalable := closing(t, expect.Value(domain.NewScalableEndpoint(info, &weft.Config{Linger: -1}))(t))
	var contexts [2]*node
	for i := range contexts {
		cq := closing(t, expect.Value(domain.NewCompletionQueue())(t))
		n := &node{Endpoint: closing(t, expect.Value(scalable.Context(i))(t)), t: t}
		expect.OK(t, n.BindCompletionQueue(cq, weft.Send|weft.Recv))
		expect.OK(t, n.Enable())
		contexts[i] = n
	}
	l := newScript(t).connect(contexts[1]) // they have one address
	l.send(tagged(1, nil))
	l.exchange(contexts[0], contexts[0].wantMessage(1, nil).From)
}

func TestMSGHandshakeSplitAtEveryByte(t *testing.T) {
	s := newScript(t)
	listening, requests := listenMSG(t, msgInfo(t))
	for at := 1; at < 32+len("data"); at++ {
		l := s.dial(listening)
		l.writeSplit(control(little, request, []byte("data")), at)
		expect.OK(t, wantEvent(t, requests, weft.EventRequest, "data").Request.Reject([]byte("no")))
		wantBytes(t, l.wantAnswer(reject), []byte("no"))
		l.wantEnd()

		for typ, kind := range map[byte]weft.EventKind{accept: weft.EventConnected, reject: weft.EventFailed} {
			n := openMSG(t, msgInfo(t))
			expect.OK(t, n.Connect(address(t, s.at), []byte("hello")))
			l, private := s.called()
			wantBytes(t, private, []byte("hello"))
			l.writeSplit(control(little, typ, []byte("data")), at)
			wantEvent(t, n.events, kind, "data")
			expect.OK(t, n.Close())
		}
	}
}
