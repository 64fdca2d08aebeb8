package pingpong

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/weft-fabric/weft"
)

const (
	// dialFor lets a client be started together with its server.
	dialFor    = 3 * time.Second
	dialPause  = 50 * time.Millisecond
	dialWithin = 30 * time.Second

	// hangUpGrace lets the last messages arrive from a peer that has finished.
	hangUpGrace = 2 * time.Second

	maxName = 1024
)

const sameFlags = "give both sides the same -p, -e, -m, -I, -S and -c"

var errHungUp = errors.New("the peer hung up before the test was over")

// meet returns the control's connection.
func (s *session) meet(ctx context.Context, matches []weft.Info) (net.Conn, error) {
	network := "tcp"
	if s.IPv6 {
		network = "tcp6"
	}
	if s.isClient() {
		return s.dial(ctx, network)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, network, ":"+strconv.Itoa(int(s.LocalPort)))
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	s.Listening(s.best(matches))
	s.Log.Printf("waiting for a client at %s", listener.Addr())
	return listener.Accept()
}

// best returns the first match that has an address for the control, if any has.
func (s *session) best(matches []weft.Info) weft.Info {
	for _, info := range matches {
		if src, _ := info.Src.AddrPort(); !s.IPv6 || src.Addr().Is6() {
			return info
		}
	}
	return matches[0]
}

func (s *session) dial(ctx context.Context, network string) (net.Conn, error) {
	s.Log.Printf("connecting to %s", s.Server)
	dialer := net.Dialer{Timeout: dialWithin}
	if s.LocalPort != 0 {
		dialer.LocalAddr = &net.TCPAddr{Port: int(s.LocalPort)}
	}
	for deadline := time.Now().Add(dialFor); ; time.Sleep(dialPause) {
		conn, err := dialer.DialContext(ctx, network, s.Server)
		_, unresolved := errors.AsType[*net.DNSError](err)
		if err == nil || unresolved || ctx.Err() != nil || time.Now().After(deadline) {
			return conn, err
		}
	}
}

// A channel is the control connection, which keeps the sides in step.
// Its first error sticks, and leaves the later calls nothing to do.
type channel struct {
	conn net.Conn
	in   *io.PipeReader
	err  error
}

// newChannel takes over conn until ctx ends. It reads all the time, so that it can call fail
// when the peer vanishes while this side waits on the fabric. That may be after ctx has ended.
func newChannel(ctx context.Context, conn net.Conn, fail func(error)) *channel {
	in, out := io.Pipe()
	context.AfterFunc(ctx, func() {
		_ = conn.Close()
		_ = in.Close()
	})
	go func() {
		_, _ = io.Copy(out, conn) // a reset says no more than an end does
		_ = out.CloseWithError(errHungUp)
		time.AfterFunc(hangUpGrace, func() { fail(errHungUp) })
	}()
	return &channel{conn: conn, in: in}
}

// localIP returns an address of this host that the peer is known to reach.
func (c *channel) localIP() netip.Addr {
	addr, _ := netip.ParseAddrPort(c.conn.LocalAddr().String())
	return addr.Addr().Unmap()
}

// write sends whole fields at once, since C reads each with a single call.
func (c *channel) write(fields string) {
	if c.err == nil {
		_, c.err = io.WriteString(c.conn, fields)
	}
}

func (c *channel) read(n int) []byte {
	field := make([]byte, n)
	if c.err == nil {
		_, c.err = io.ReadFull(c.in, field)
	}
	return field
}

func (c *channel) expect(want string) {
	if got := c.read(len(want)); c.err == nil && string(got) != want {
		c.err = fmt.Errorf("the peer said %q instead of %q; %s", got, want, sameFlags)
	}
}

// writeName sends a length in network order, a format in host order, and a name.
func (c *channel) writeName(addr weft.Address) error {
	name, err := addr.MarshalBinary()
	if err != nil {
		return err
	}
	record := binary.BigEndian.AppendUint32(nil, uint32(len(name)))
	record = binary.NativeEndian.AppendUint32(record, uint32(addr.Format()))
	c.write(string(record) + string(name))
	return c.err
}

// readName has no need of the format: a name tells its own.
func (c *channel) readName() (addr weft.Address, err error) {
	header := c.read(4)
	length := binary.BigEndian.Uint32(header)
	if length == 0 || length > maxName {
		return addr, cmp.Or(c.err, fmt.Errorf("the peer began with %q, which is no endpoint's name; is it a pingpong with the same -e?", header))
	}
	name := c.read(4 + int(length))[4:]
	if c.err != nil {
		return addr, c.err
	}
	if err := addr.UnmarshalBinary(name); err != nil {
		return addr, fmt.Errorf("the peer's name: %w", err)
	}
	return addr, nil
}
