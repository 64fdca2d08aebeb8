package netconn_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/providers"
	"github.com/weft-fabric/weft/netconn"
)

func TestAddresses(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		l := listen(t, nil, address)
		provider, _, _ := strings.Cut(address, ":")
		full := l.Addr().String()
		if provider == "auto" || provider == "tcp" {
			if host, _, err := net.SplitHostPort(full); host != "127.0.0.1" {
				t.Errorf("the listener is at %s: %v", full, err)
			}
			expect.OK(t, errors.Join(dial(t, nil, full).Close(), keep(t, expect.Value(l.Accept())(t)).Close()))
			full = provider + "://" + full
		}
		a := dial(t, nil, full)
		b := keep(t, expect.Value(l.Accept())(t))
		for _, addr := range []net.Addr{l.Addr(), a.LocalAddr(), a.RemoteAddr(), b.LocalAddr(), b.RemoteAddr()} {
			if addr.Network() != provider {
				t.Errorf("%v is on network %q", addr, addr.Network())
			}
		}
		if got := a.RemoteAddr().String(); got != b.LocalAddr().String() || !strings.HasSuffix(l.Addr().String(), got) {
			t.Errorf("dialed %v, reached %v, and was accepted at %v", l.Addr(), got, b.LocalAddr())
		}
		if host, _, err := net.SplitHostPort(b.RemoteAddr().String()); provider != "shm" && host != "127.0.0.1" {
			t.Errorf("the caller is %v: %v", b.RemoteAddr(), err)
		}
		if path := a.Stats().Peers[0].Path.Provider; path != provider && provider != "auto" {
			t.Errorf("the path is %q", path)
		}
	})
}

func TestBadAddress(t *testing.T) {
	wantOpError(t, errorOf(netconn.Listen("pigeon://loft")), "listen", weft.ErrInvalid)
	wantOpError(t, errorOf(netconn.Dial(t.Context(), "pigeon://loft")), "dial", weft.ErrInvalid)
	cfg := &netconn.Config{Endpoint: weft.Config{AuthKey: []byte{}}}
	wantOpError(t, errorOf(cfg.Listen("127.0.0.1:0")), "listen", weft.ErrInvalid)
	wantOpError(t, errorOf(cfg.Dial(t.Context(), listen(t, nil, "127.0.0.1:0").Addr().String())), "dial", weft.ErrInvalid)
}

func TestListenerClose(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		l := listen(t, nil, address)
		address = l.Addr().String()
		wantOpError(t, errorOf(netconn.Listen(address)), "listen", syscall.EADDRINUSE, weft.ErrAddrInUse)
		a := dial(t, nil, address)
		b := keep(t, expect.Value(l.Accept())(t))
		unaccepted := dial(t, nil, address)

		expect.OK(t, l.Close())
		wantOpError(t, l.Close(), "close", net.ErrClosed)
		wantOpError(t, errorOf(l.Accept()), "accept", net.ErrClosed)
		wantOpError(t, errorOf(unaccepted.Read(make([]byte, 1))), "read", syscall.ECONNRESET)
		wantOpError(t, errorOf(netconn.Dial(expect.Context(t), address)), "dial", syscall.ECONNREFUSED, weft.ErrConnRefused)
		expect.OK(t, errors.Join(errorOf(a.Write([]byte("still"))), a.Close()))
		wantAll(t, b, []byte("still"))
	})
}

func TestBacklog(t *testing.T) {
	t.Parallel()
	l := listen(t, nil, "tcp://127.0.0.1:0")
	for range 128 {
		dial(t, nil, l.Addr().String())
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	wantTimeout(t, errorOf(netconn.Dial(ctx, l.Addr().String())), "dial", context.DeadlineExceeded)
	for range 2 { // the dial that gave up may take one place
		keep(t, expect.Value(l.Accept())(t))
	}
	dial(t, nil, l.Addr().String())
}

func TestAuthKey(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		right, wrong := &netconn.Config{Endpoint: weft.Config{AuthKey: pattern(32)}}, &netconn.Config{Endpoint: weft.Config{AuthKey: pattern(31)}}
		l := listen(t, right, address)
		wantOpError(t, errorOf(wrong.Dial(expect.Context(t), l.Addr().String())), "dial", weft.ErrAccess)
		wantOpError(t, errorOf(netconn.Dial(expect.Context(t), l.Addr().String())), "dial", weft.ErrAccess)
		a := dial(t, right, l.Addr().String())
		expect.OK(t, errors.Join(errorOf(a.Write([]byte("friend"))), a.Close()))
		wantAll(t, keep(t, expect.Value(l.Accept())(t)), []byte("friend"))
	})
}

func TestDialContext(t *testing.T) {
	t.Parallel()
	providers.Each(t, func(t *testing.T, address string) {
		mute, _ := rawListen(t, address)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		wantTimeout(t, errorOf(netconn.Dial(ctx, mute)), "dial", context.DeadlineExceeded)

		l := listen(t, nil, address)
		ctx, cancel = context.WithCancel(t.Context())
		a := keep(t, expect.Value(netconn.Dial(ctx, l.Addr().String()))(t))
		cancel()
		wantOpError(t, errorOf(netconn.Dial(ctx, l.Addr().String())), "dial", context.Canceled)
		expect.OK(t, errors.Join(errorOf(a.Write([]byte("outlives"))), a.Close()))
		wantAll(t, keep(t, expect.Value(l.Accept())(t)), []byte("outlives"))
	})
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	data := pattern(400_000)
	providers.Each(t, func(t *testing.T, address string) {
		for _, major := range []int{1, 2} {
			protocols := new(http.Protocols)
			protocols.SetHTTP1(major == 1)
			protocols.SetUnencryptedHTTP2(major == 2)
			server := &http.Server{Protocols: protocols, ReadTimeout: expect.Patience}
			server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				_, _ = w.Write(body)
			})
			l := listen(t, nil, address)
			served := background(func() error { return server.Serve(l) })
			client := &http.Client{Timeout: expect.Patience, Transport: &http.Transport{
				Protocols: protocols,
				DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
					return netconn.Dial(ctx, l.Addr().String())
				},
			}}
			var group sync.WaitGroup
			for range 4 {
				group.Go(func() {
					for size := 1; size < len(data); size *= 5 {
						if err := post(client, major, data[:size]); err != nil {
							t.Errorf("HTTP/%d, %d bytes: %v", major, size, err)
						}
					}
				})
			}
			group.Wait()
			client.CloseIdleConnections()
			expect.OK(t, server.Close())
			expect.Error(t, served(), http.ErrServerClosed)
		}
	})
}

func post(client *http.Client, major int, data []byte) error {
	response, err := client.Post("http://echo/", "application/octet-stream", bytes.NewReader(data))
	if err != nil {
		return err
	}
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.ProtoMajor != major || !bytes.Equal(body, data)) {
		err = fmt.Errorf("got %d other bytes by %s", len(body), response.Proto)
	}
	return errors.Join(err, response.Body.Close())
}

func TestLogMayGoOverAnotherConnection(t *testing.T) {
	l := listen(t, nil, "shm://")
	logging := func(w io.Writer) *netconn.Config {
		return &netconn.Config{Endpoint: weft.Config{Logger: slog.New(slog.NewTextHandler(w, nil))}}
	}
	carrier := dial(t, logging(io.Discard), l.Addr().String())
	log := keep(t, expect.Value(l.Accept())(t))
	dial(t, logging(carrier), l.Addr().String())
	if line := expect.Value(bufio.NewReader(log).ReadString('\n'))(t); !strings.Contains(line, "connected") {
		t.Errorf("the log begins %q", line)
	}
}
