package check

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

// newTestClient returns a client of a server in this process, over tcp.
func newTestClient(t *testing.T, timeout time.Duration) *Client {
	t.Helper()
	ep, err := weft.Open("tcp://127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	var server sync.WaitGroup
	server.Go(func() { _ = Service.Serve(t.Context(), ep, func(error) {}) })
	t.Cleanup(func() {
		server.Wait()
		_ = ep.Close()
	})
	link, err := Service.Dial(t.Context(), weft.Address{}, ep.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Close)
	c, err := NewClient(t.Context(), link.Conn, timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	return c
}

// detour returns a route through a proxy, which relays each direction by relay.
func detour(t *testing.T, relay func(to io.Writer, from io.Reader)) func(weft.Address) (weft.Address, error) {
	return func(server weft.Address) (weft.Address, error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return server, err
		}
		context.AfterFunc(t.Context(), func() { _ = listener.Close() })
		go func() {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			defer func() { _ = near.Close() }()
			addr, _ := server.AddrPort()
			if far, err := net.Dial("tcp", addr.String()); err == nil {
				go relay(near, far)
				relay(far, near)
				_ = far.Close()
			}
		}()
		return weft.ParseAddress("tcp://" + listener.Addr().String())
	}
}

// intoPayload is past the handshake, and within a first payload of 4 KiB.
const intoPayload = 3000

func flipOneBit(to io.Writer, from io.Reader) {
	var b [1]byte
	_, _ = io.CopyN(to, from, intoPayload)
	if _, err := io.ReadFull(from, b[:]); err == nil {
		_, _ = to.Write([]byte{b[0] ^ 1})
		_, _ = io.Copy(to, from)
	}
}

func TestCorruptionFailsItsCaseAlone(t *testing.T) {
	c := newTestClient(t, time.Minute)
	direct := c.route
	for prefix, want := range map[string]string{
		"/rdm/send/4096/queue":                 "target: received data: byte ",
		"/msg/scatter-unexpected/65537/block":  "target: received data: byte ",
		"/rdm/multirecv/8192/selective":        "target: received data: byte ",
		"/msg/write/1048577/counter":           "target: region: byte ",
		"/rdm/read-segments/8193/queue":        "initiator: data read: byte ",
		"/rdm/write-mapped/8193/":              "target: region: byte ",
		"/msg/transfer-read-pair-long-mapped/": "initiator: local blocks: byte ",
		"/rdm/transfer-write-strided-long/":    "target: region: byte ",
		"/rdm/atomic-plain-sum-uint32/4096":    "target: region: byte ",
		"/msg/atomic-fetch-read-float64/4096":  "initiator: old values: byte ",
	} {
		k := find(t, prefix)
		c.restart(t)
		c.route = detour(t, flipOneBit)
		if got := c.Run(t.Context(), k); got.Outcome != Failed || !strings.HasPrefix(got.Reason, want) {
			t.Errorf("%s, corrupted: got %+v", prefix, got)
		}
		c.route = direct
		if got := c.Run(t.Context(), k); got.Outcome != Passed {
			t.Fatalf("%s, afterwards: got %+v", prefix, got)
		}
	}
}

// restart starts a new session, whose links are yet to be made.
func (c *Client) restart(t *testing.T) {
	t.Helper()
	c.Close(t.Context())
	c.serial = 0
	if err := Service.Open(t.Context(), c.conn); err != nil {
		t.Fatal(err)
	}
}

func TestStallsEndTheRun(t *testing.T) {
	c := newTestClient(t, 500*time.Millisecond)
	c.route = detour(t, func(to io.Writer, from io.Reader) {
		_, _ = io.CopyN(to, from, intoPayload)
		_, _ = io.Copy(io.Discard, from)
	})
	for i := 0; i < maxLate && c.Err() == nil; i++ {
		if got := c.Run(t.Context(), find(t, "/rdm/write/65537/")); got.Outcome != Failed {
			t.Errorf("got %+v", got)
		}
	}
	if c.Err() == nil {
		t.Error("the client would go on")
	}
}
