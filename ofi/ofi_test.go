//go:build linux && (amd64 || arm64) && !portable

package ofi_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/libfabric/standin"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	_ "github.com/weft-fabric/weft/ofi"
)

// open returns an endpoint that shares no memory with another, as if it were on a host of its own.
func open(t *testing.T, provider, fabric string, cfg weft.Config) *weft.Endpoint {
	cfg.SHMDir = t.TempDir()
	src := expect.Value(weft.ParseAddress(provider + "://127.0.0.1:0"))(t)
	ep := expect.Value(weft.OpenEndpoint(weft.Info{Src: src, Fabric: fabric}, &cfg))(t)
	t.Cleanup(func() { _ = ep.Close() }) // its peer may have gone first
	return ep
}

// exchange has a send a long message to b, and then write and read a region of b's.
func exchange(t *testing.T, a, b *weft.Endpoint, ticket weft.Ticket) weft.Path {
	t.Helper()
	ctx, want, got := expect.Context(t), bytes.Repeat([]byte("0123456"), 1<<17), make([]byte, 7<<17)
	peer := expect.Value(a.AddressVector().InsertWithTicket(b.Addr(), ticket))(t)
	sent := make(chan error)
	go func() { sent <- a.Send(ctx, peer, 0, want) }()
	expect.Value(b.Recv(ctx, weft.AnyPeer, 0, got))(t)
	expect.OK(t, <-sent)
	region := expect.Value(b.Domain().Register(make([]byte, len(want)), weft.RemoteRead|weft.RemoteWrite, nil))(t)
	expect.OK(t, a.Write(ctx, peer, region.Remote(), 0, got))
	clear(got)
	expect.OK(t, a.Read(ctx, peer, region.Remote(), 0, got))
	if expect.OK(t, region.Close()); !bytes.Equal(got, want) {
		t.Error("the bytes differ")
	}
	return expect.Value(a.Path(peer))(t)
}

func TestAutoMovesToTheFabric(t *testing.T) {
	standin.Each(t, standin.Fabrics, func(t *testing.T, _ string) {
		if path := exchange(t, open(t, "auto", "", weft.Config{}), open(t, "auto", "", weft.Config{}), weft.Ticket{}); path.Provider != "ofi" {
			t.Errorf("the path is %+v", path)
		}
	})
}

func TestAutoFallsBackToTCP(t *testing.T) {
	standin.Each(t, []string{"efa"}, func(t *testing.T, _ string) {
		for _, c := range testenv.Sample(3, []struct {
			listener, holds, key, want string
		}{
			{listener: "udp", want: "the peer has udp;ofi_rxd, which this endpoint lacks"},
			{listener: "^efa", want: "the peer does not offer RDMA"},
			{key: "secret", want: "RDMA would not be encrypted"},
			{holds: "messages", want: "the peer answers on TCP, but for 5s not on the fabric of efa"}, // the transport's tests have this with less of a wait
		}) {
			var cfg weft.Config
			if c.key != "" {
				cfg.AuthKey = []byte(c.key)
			}
			t.Setenv("WEFT_STANDIN_HOLDS", c.holds)
			t.Setenv("FI_WEFT_OFI_PROVIDER", c.listener)
			b := open(t, "auto", "", cfg)
			t.Setenv("FI_WEFT_OFI_PROVIDER", "")
			if path := exchange(t, open(t, "auto", "", cfg), b, weft.Ticket{}); path.Provider != "tcp" || !strings.Contains(path.PassedOver, c.want) {
				t.Errorf("the path is %+v, want tcp since %s", path, c.want)
			}
		}
	})
}

func TestMismatchNamesBothProviders(t *testing.T) {
	standin.Each(t, []string{"cxi"}, func(t *testing.T, _ string) {
		a, b := open(t, "ofi", "", weft.Config{}), open(t, "ofi", "tcp", weft.Config{})
		err := a.Send(expect.Context(t), expect.Value(a.Peer(b.Addr().String()))(t), 0, nil)
		if expect.Error(t, err, weft.ErrConnRefused); !strings.Contains(err.Error(), "on cxi") || !strings.Contains(err.Error(), "on tcp") {
			t.Error(err)
		}
	})
}

func TestDeviceMovesWhatItSafelyCan(t *testing.T) {
	standin.Each(t, []string{"efa"}, func(t *testing.T, _ string) {
		const size = 7 << 17
		trusting := weft.Config{TrustedFabric: true}
		for name, c := range map[string]struct {
			fabric, emulates string
			cfg              weft.Config
			message, region  uint64
		}{
			"by default":              {},
			"under a ticket":          {cfg: weft.Config{Ticket: weft.NewTicket()}},
			"trusted":                 {cfg: trusting, message: size, region: 2 * size},
			"only reads":              {cfg: trusting, emulates: "write", message: 2 * size}, // the target fetches a long write
			"nothing":                 {cfg: trusting, emulates: "read,write"},
			"in software":             {cfg: trusting, fabric: "tcp"},
			"trusted, under a key":    {cfg: weft.Config{TrustedFabric: true, AuthKey: []byte("secret")}},
			"trusted, under a ticket": {cfg: weft.Config{TrustedFabric: true, Ticket: weft.NewTicket()}, message: size, region: 2 * size},
		} {
			t.Setenv("WEFT_STANDIN_EMULATES", c.emulates)
			a, b := open(t, "ofi", c.fabric, c.cfg), open(t, "ofi", c.fabric, c.cfg)
			path := exchange(t, a, b, c.cfg.Ticket)
			if message, region := b.Stats().DeviceBytes, a.Stats().DeviceBytes; message != c.message || region != c.region || path.Encrypted != (c.cfg.AuthKey != nil) {
				t.Errorf("%s: the devices have moved %d and %d bytes on %+v, want %d and %d", name, message, region, path, c.message, c.region)
			}
		}
	})
}

func TestOneSidesTrustExposesNothing(t *testing.T) {
	standin.Each(t, []string{"efa", "cxi"}, func(t *testing.T, _ string) {
		for _, first := range []bool{false, true} {
			a, b := open(t, "ofi", "", weft.Config{TrustedFabric: first}), open(t, "ofi", "", weft.Config{TrustedFabric: !first})
			if exchange(t, a, b, weft.Ticket{}); a.Stats().DeviceBytes+b.Stats().DeviceBytes != 0 {
				t.Errorf("the devices have moved bytes, with trust at the dialer %t", first)
			}
			for ep, trusts := range map[*weft.Endpoint]bool{a: first, b: !first} {
				if path, err := ep.Path(ep.Stats().Peers[0].Peer); err != nil || strings.Contains(path.PassedOver, "FI_WEFT_TRUSTED_FABRIC") == trusts {
					t.Errorf("with trust %t, the path is %+v: %v", trusts, path, err)
				}
			}
		}
	})
}

func TestLibfabricIsNotLoadedUnasked(t *testing.T) {
	standin.Each(t, []string{"tcp"}, func(t *testing.T, _ string) {
		t.Setenv("FI_WEFT_OFI_PROVIDER", "^efa,cxi,opx,psm2,usnic")
		for _, c := range []struct {
			env   string
			hints weft.Info
		}{
			{"", weft.Info{Fabric: "127.0.0.0/8"}},
			{"", weft.Info{Fabric: "shm"}},
			{"tcp", weft.Info{Provider: "^shm"}},
		} {
			t.Setenv("FI_PROVIDER", c.env)
			expect.Value(weft.GetInfo(c.hints))(t)
			if bytes.Contains(expect.Value(os.ReadFile("/proc/self/maps"))(t), []byte("libfabric.so")) {
				t.Fatalf("it is loaded for the provider %q and the fabric %q", c.hints.Provider, c.hints.Fabric)
			}
		}
	})
}

func TestMessagesAllocateNothing(t *testing.T) {
	standin.Each(t, []string{"efa", "tcp"}, func(t *testing.T, _ string) {
		a, b, ctx := open(t, "ofi", "", weft.Config{}), open(t, "ofi", "", weft.Config{}), expect.Context(t)
		peer, buf := expect.Value(a.Peer(b.Addr().String()))(t), make([]byte, 20_000)
		trip := func() {
			expect.OK(t, a.Send(ctx, peer, 0, buf))
			_, err := b.Recv(ctx, weft.AnyPeer, 0, buf)
			expect.OK(t, err)
		}
		for range 200 {
			trip()
		}
		// Under the race detector a sync.Pool drops what it is given, and purego has one.
		if n := testing.AllocsPerRun(300, trip); n > 0 && !testenv.Race {
			t.Errorf("%v allocations for each message", n)
		}
	})
}
