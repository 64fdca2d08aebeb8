package secure

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/tcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// An end is one side of a connection, with a loop of its own.
type end struct {
	loop      *loop.Loop
	transport transport.Transport
	conn      transport.Conn
	got       []byte
	closed    bool
}

func (e *end) Receive(b []byte) { e.got = append(e.got, b...) }
func (*end) Window() []byte     { return nil }
func (*end) Filled(int)         {}
func (*end) Writable()          {}

func (e *end) Closed(error) {
	if !e.closed {
		e.closed = true
		e.conn.Close()
	}
}

func (e *end) poll() {
	e.transport.Poll()
	e.loop.Poll()
}

func newEnd(t *testing.T) *end {
	e := &end{loop: expect.Value(loop.New(nil))(t)}
	e.transport = tcp.Open(e.loop)
	t.Cleanup(func() {
		e.Closed(nil)
		e.transport.Close()
		e.loop.Close()
	})
	return e
}

// connect returns a dialer and a listener's end that have finished their handshake.
func connect(t *testing.T, config *tls.Config) (a, b *end) {
	a, b = newEnd(t), newEnd(t)
	cfg, guard := new(transport.Config), expect.Value(NewGuard(config, nil))(t)
	l := expect.Value(b.transport.Bind("127.0.0.1:0", cfg))(t)
	defer l.Close()
	expect.OK(t, l.Listen(func(c transport.Conn) transport.Handler {
		return guard.Accept(b.loop, c, func(c transport.Conn) transport.Handler {
			b.conn = c
			return b
		})
	}))
	a.conn = expect.Value(guard.Dial(a.loop, l.Name(), a, func(h transport.Handler) (transport.Conn, error) {
		return a.transport.Dial(l.Name(), "", cfg, h)
	}))(t)
	for _, pair := range [][2]*end{{a, b}, {b, a}} {
		from, to, rest := pair[0], pair[1], []byte{1}
		expect.Eventually(t, "a byte has passed", func() bool {
			a.poll()
			b.poll()
			rest = rest[from.conn.Write(rest, nil):]
			return len(to.got) == 1
		})
		to.got = nil
	}
	return a, b
}

func selfSigned(t *testing.T) *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	expect.OK(t, err)
	template := new(x509.Certificate)
	der := expect.Value(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, InsecureSkipVerify: true}
}

// What Write has taken must go out with no further call, even if it filled the socket.
func TestPeerGetsExactlyWhatWriteHasTaken(t *testing.T) {
	data := make([]byte, 1<<20)
	_, _ = rand.Read(data)
	for _, sizes := range [][2]int{{5000, 0}, {16, 20_000}, {40_000, 500_000}} {
		a, b := connect(t, selfSigned(t))
		var taken []byte
		head, body := data[:sizes[0]], data[sizes[0]:][:sizes[1]]
		for whole := data[:len(head)+len(body)]; len(taken)%len(whole) == 0; {
			n := a.conn.Write(head, body)
			if taken = append(taken, whole[:n]...); n == 0 {
				break
			}
		}
		for ctx := expect.Context(t); len(b.got) < len(taken); b.poll() {
			a.poll()
			expect.OK(t, ctx.Err())
		}
		a.Closed(nil)
		for ctx := expect.Context(t); !b.closed; b.poll() {
			expect.OK(t, ctx.Err())
		}
		if !bytes.Equal(b.got, taken) {
			t.Errorf("writes of %v: %d bytes were taken, and %d arrived", sizes, len(taken), len(b.got))
		}
	}
}
