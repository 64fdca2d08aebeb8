package netconn_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/providers"
	"github.com/weft-fabric/weft/netconn"
)

// The tests here play the peer with bare endpoints, and so pin the protocol.
const (
	greeting = "netconn/1"
	tagEnd   = 1 << 62
)

func closeLater[T io.Closer](t *testing.T, object T) T {
	t.Cleanup(func() { _ = object.Close() })
	return object
}

// rawListen returns the address of a passive endpoint, and the queue of its requests.
func rawListen(t *testing.T, address string) (string, *weft.EventQueue) {
	events := closeLater(t, weft.NewEventQueue())
	p := closeLater(t, expect.Value(weft.NewPassiveEndpoint(weft.Info{Src: expect.Value(weft.ParseAddress(address))(t)}, nil))(t))
	expect.OK(t, errors.Join(p.BindEventQueue(events), p.Listen()))
	return p.Addr().String(), events
}

func rawEndpoint(t *testing.T, address string) (*weft.Endpoint, *weft.EventQueue) {
	info := weft.Info{Provider: expect.Value(weft.ParseAddress(address))(t).Provider(), Endpoint: weft.EndpointAttr{Type: weft.MSG}}
	domain := closeLater(t, expect.Value(weft.OpenDomain(info))(t))
	queue, events := closeLater(t, expect.Value(domain.NewCompletionQueue())(t)), closeLater(t, weft.NewEventQueue())
	ep := closeLater(t, expect.Value(domain.NewEndpoint(info, nil))(t))
	expect.OK(t, errors.Join(ep.BindEventQueue(events), ep.BindCompletionQueue(queue, weft.Send|weft.Recv)))
	return ep, events
}

func rawDial(t *testing.T, address, data string) (*weft.Endpoint, weft.Event) {
	ep, events := rawEndpoint(t, address)
	expect.OK(t, ep.Connect(expect.Value(weft.ParseAddress(address))(t), []byte(data)))
	return ep, expect.Value(events.Wait(expect.Context(t)))(t)
}

func TestStrangers(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		_, event := rawDial(t, listen(t, nil, address).Addr().String(), "netconn/2")
		if expect.Error(t, event.Err, weft.ErrConnRefused); !strings.Contains(string(event.Data), greeting) {
			t.Errorf("the refusal says %q", event.Data)
		}

		address, requests := rawListen(t, address)
		call := func() (*weft.ConnRequest, func() error) {
			wait := background(func() error { return errorOf(netconn.Dial(t.Context(), address)) })
			return expect.Value(requests.Wait(expect.Context(t)))(t).Request, wait
		}
		request, wait := call()
		ep, _ := rawEndpoint(t, address)
		expect.OK(t, ep.Accept(request, nil))
		wantOpError(t, wait(), "dial", weft.ErrProtocol)

		request, wait = call()
		expect.OK(t, request.Reject([]byte("not today")))
		err := wait()
		if wantOpError(t, err, "dial", weft.ErrConnRefused); !strings.Contains(err.Error(), "not today") {
			t.Errorf("%v lacks the listener's reason", err)
		}
	})
}

func TestPeerMessages(t *testing.T) {
	type message struct {
		tag  uint64
		text string
	}
	for name, c := range map[string]struct {
		after []message // the bytes "abc"
		want  string
		err   error
	}{
		"well formed":       {[]message{{3, "de"}, {tagEnd | 5, ""}}, "abcde", nil},
		"end comes early":   {[]message{{tagEnd | 5, ""}, {3, "de"}}, "abcde", nil},
		"repeat":            {[]message{{2, "cd"}}, "abc", weft.ErrProtocol},
		"empty":             {[]message{{3, ""}}, "abc", weft.ErrProtocol},
		"beyond the window": {[]message{{1 << 40, "z"}}, "abc", weft.ErrProtocol},
		"beyond the end":    {[]message{{tagEnd | 4, ""}, {3, "de"}}, "abc", weft.ErrProtocol},
		"end in the past":   {[]message{{tagEnd | 2, ""}}, "abc", weft.ErrProtocol},
		"end with payload":  {[]message{{tagEnd | 3, "z"}}, "abc", weft.ErrProtocol},
		"end never reached": {[]message{{tagEnd | 9, ""}}, "abc", weft.ErrShutdown},
		"no end":            {nil, "abc", weft.ErrShutdown},
	} {
		t.Run(name, func(t *testing.T) {
			l := listen(t, nil, "127.0.0.1:0")
			ep, event := rawDial(t, l.Addr().String(), greeting)
			expect.OK(t, event.Err)
			for _, m := range append([]message{{0, "abc"}}, c.after...) {
				expect.OK(t, ep.Send(expect.Context(t), weft.AnyPeer, m.tag, []byte(m.text)))
			}
			expect.OK(t, ep.Close())
			got, err := io.ReadAll(keep(t, expect.Value(l.Accept())(t)))
			if string(got) != c.want || !errors.Is(err, c.err) {
				t.Errorf("read %q and %v, want %q and %v", got, err, c.want, c.err)
			}
		})
	}
}
