package engine_test

import (
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
)

const (
	ownName  = "127.0.0.1:2"
	peerName = "127.0.0.1:1"
	// eager is small, but holds the longest atomic.
	eager = 8 << 10
)

// A feed is a transport whose peer is the test. It and its links are touched
// only under a worker's lock, which the test gets by sending a step.
type feed struct {
	direct bool // its links have direct access, rather than sockets
	accept func(transport.Conn) transport.Handler
	links  []*link
}

// A feedTransport is one worker's view of a feed.
type feedTransport struct {
	*feed
	loop  *loop.Loop
	steps chan func()
}

func (t *feedTransport) Poll() bool {
	select {
	case step := <-t.steps:
		step()
		return true
	default:
		return t.loop.Poll()
	}
}

func (t *feedTransport) Bind(string, *transport.Config) (transport.Listener, error) { return t, nil }

func (t *feedTransport) Listen(accept func(transport.Conn) transport.Handler) error {
	t.accept = accept
	return nil
}

func (t *feedTransport) Dial(_, _ string, _ *transport.Config, h transport.Handler) (transport.Conn, error) {
	l, c := t.newLink()
	l.h = h
	return c, nil
}

func (t *feedTransport) Adopt(_ transport.Conn, h transport.Handler) error {
	t.links[0].h = h // only the first is ever accepted
	return nil
}

func (*feedTransport) Name() string   { return ownName }
func (*feedTransport) Origin() string { return "" }
func (*feedTransport) Arm() bool      { return true }
func (*feedTransport) Disarm()        {}
func (*feedTransport) Close()         {}

func (f *feed) newLink() (*link, transport.Conn) {
	l := &link{room: 1 << 10}
	if f.links = append(f.links, l); f.direct {
		return l, directLink{l}
	}
	return l, socketLink{l}
}

type link struct {
	h              transport.Handler
	out            []byte
	room           int // how much more Write takes
	paused, closed bool
}

func (*link) Traits() transport.Traits {
	return transport.Traits{Name: "feed", Eager: eager, Chunk: eager}
}

func (l *link) Write(head, body []byte) (n int) {
	for _, b := range [][]byte{head, body} {
		b = b[:min(len(b), l.room)]
		l.out, l.room, n = append(l.out, b...), l.room-len(b), n+len(b)
	}
	return n
}

func (*link) Names() (local, remote string) { return ownName, peerName }
func (l *link) Detach()                     { l.h = nil }
func (l *link) Close()                      { l.h, l.closed = nil, true }

// deliver passes b to the handler as a transport may, and reports whether it could.
func (l *link) deliver(b []byte, useWindow bool) bool {
	if l.h == nil || l.paused {
		return false
	}
	if window := l.h.Window(); useWindow && len(window) > 0 {
		n := copy(window, b)
		l.h.Filled(n)
		b = b[n:]
	}
	if len(b) > 0 && l.h != nil {
		l.h.Receive(b)
	}
	return true
}

type socketLink struct{ *link }

func (l socketLink) Pause(paused bool)          { l.paused = paused }
func (socketLink) CloseWrite()                  {}
func (socketLink) Answering(time.Duration) bool { return true }

type directLink struct{ *link }

func (directLink) Export([]byte) (transport.Place, transport.Pin, error) {
	return transport.Place{Addr: 1}, nil, nil
}

func (directLink) Revoke() {}

// Start succeeds if the peer has made its key odd.
func (directLink) Start(t *transport.Transfer) bool {
	if clear(t.Local.Host); t.Key%2 == 0 {
		return false
	}
	t.Done()
	return true
}
