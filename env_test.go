package weft

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/setup"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// setOnlyEnv sets variables from "NAME=value;NAME=value" and blanks the others.
func setOnlyEnv(t *testing.T, assignments string) {
	t.Helper()
	testenv.ClearEnv(t)
	for assignment := range strings.SplitSeq(assignments, ";") {
		name, value, _ := strings.Cut(assignment, "=")
		t.Setenv(name, value)
	}
}

func TestBadSettingIsNamedWithItsValue(t *testing.T) {
	for assignments, want := range map[string]string{
		"FI_WEFT_MTU=575":                                  `FI_WEFT_MTU="575"`,
		"FI_VERBS_PREFER_XRC=maybe":                        `FI_VERBS_PREFER_XRC="maybe"`,
		"FI_TCP_PORT_HIGH_RANGE=65536":                     `FI_TCP_PORT_HIGH_RANGE="65536"`,
		"FI_TCP_PORT_LOW_RANGE=8;FI_TCP_PORT_HIGH_RANGE=7": `FI_TCP_PORT_LOW_RANGE="8"`,
		"FI_WEFT_PEER_TIMEOUT=30":                          `FI_WEFT_PEER_TIMEOUT="30"`,
		"FI_WEFT_PEER_TIMEOUT=-1s":                         `FI_WEFT_PEER_TIMEOUT="-1s"`,
		"FI_WEFT_BUFFERED_RECV=16":                         "at least 64KiB",
		"FI_WEFT_BUFFERED_RECV=1,5G":                       `FI_WEFT_BUFFERED_RECV="1,5G"`,
		"FI_WEFT_BUFFERED_RECV=NaN":                        `FI_WEFT_BUFFERED_RECV="NaN"`,
		"FI_WEFT_LINGER=5":                                 `FI_WEFT_LINGER="5": want a duration`,
		"FI_WEFT_WATCH_IDLE=30s":                           `FI_WEFT_WATCH_IDLE="30s": want yes or no`,
		"FI_WEFT_MAX_HANDSHAKES=4,096":                     `FI_WEFT_MAX_HANDSHAKES="4,096": want a number in plain digits`,
		"FI_WEFT_ADVERTISE=tcp://node2:7000":               "with no scheme",
		"FI_WEFT_ADVERTISE=31000":                          `"31000" is not a host`,
		"FI_WEFT_ADVERTISE=:31000":                         `FI_WEFT_ADVERTISE=":31000": want a host`,
		"FI_WEFT_ADVERTISE=0.0.0.0:7000":                   "that peers can dial",
		"FI_WEFT_ADVERTISE=$(POD_IP):7000":                 `"$(POD_IP)" is not a host name`,
		`FI_WEFT_ADVERTISE="node2"`:                        "is not a host name",
		"FI_WEFT_ADVERTISE=node2:70000":                    `port "70000"`,
	} {
		setOnlyEnv(t, assignments)
		if _, err := GetInfo(Info{}); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want ErrInvalid with %s", assignments, err, want)
		}
	}
}

// settingsAt returns those that an endpoint at src would get.
func settingsAt(t *testing.T, src string, c Config) *engine.Config {
	t.Helper()
	info := expect.Value(Info{Src: expect.Value(ParseAddress(src))(t)}.complete())(t)
	return expect.Value(c.engineConfig(&info))(t)
}

func advertised(cfg *engine.Config) string {
	if cfg.Advertise == nil {
		return ""
	}
	return cfg.Advertise(cfg.Name)
}

func TestVariablesYieldToFields(t *testing.T) {
	setOnlyEnv(t, "FI_WEFT_LINGER=20s;FI_WEFT_MAX_HANDSHAKES=7;FI_WEFT_WATCH_IDLE=yes;FI_WEFT_ADVERTISE=outside:1")
	if got := settingsAt(t, ":7000", Config{}); got.Linger != 20*time.Second || got.MaxHandshakes != 7 || !got.WatchIdle || advertised(got) != "outside:1" {
		t.Errorf("from the variables: %+v", got)
	}
	own := Config{Linger: -1, MaxHandshakes: 9, Advertise: Address{"tcp", "own:2"}}
	if got := settingsAt(t, ":7000", own); got.Linger != 0 || got.MaxHandshakes != 9 || advertised(got) != "own:2" {
		t.Errorf("from the fields: %+v", got)
	}
}

func TestWhichEndpointsAreAdvertised(t *testing.T) {
	const onePort = ";FI_TCP_PORT_LOW_RANGE=9000;FI_TCP_PORT_HIGH_RANGE=9000"
	for _, c := range []struct {
		value, src, want string
		config           Config
	}{
		{value: "outside:31000", src: "udp://192.0.2.1:7000", want: "outside:31000"},
		{value: "2001:db8::7", src: "tcp://:7000", want: "[2001:db8::7]:7000"},
		{value: "outside" + onePort, src: ":0", want: "outside:9000"},
		{value: "outside", src: ":0", want: "outside:0"},
		{value: "outside:31000", src: ":0"},
		{value: "outside:31000", src: "127.0.0.1:7000"},
		{value: "outside:31000" + onePort, src: ":0", config: Config{DialOnly: true}},
		{value: "outside:31000" + onePort, src: "shm://7000"},
	} {
		if strings.HasPrefix(c.src, "shm") && !slices.Contains(Providers(), "shm") {
			continue
		}
		setOnlyEnv(t, "FI_WEFT_ADVERTISE="+c.value)
		if got := advertised(settingsAt(t, c.src, c.config)); got != c.want {
			t.Errorf("%s at %s: got %q, want %q", c.value, c.src, got, c.want)
		}
	}
}

func TestBudgetComesFromItsVariable(t *testing.T) {
	setOnlyEnv(t, "FI_WEFT_BUFFERED_RECV=1MiB")
	for hint, want := range map[int]int{0: 1 << 20, 64 << 20: 64 << 20} {
		hints := Info{Src: Address{"tcp", "127.0.0.1:0"}, Rx: RxAttr{TotalBufferedRecv: hint}}
		ep := expect.Value(OpenEndpoint(hints, nil))(t)
		if offered, got := expect.Value(GetInfo(hints))(t)[0].Rx.TotalBufferedRecv, ep.Info().Rx.TotalBufferedRecv; offered != want || got != want {
			t.Errorf("asked for %d: was offered %d and got %d", hint, offered, got)
		}
		expect.OK(t, ep.Close())
	}
}

func TestAdvertisedHostGetsThePortThatWasPicked(t *testing.T) {
	if !testenv.InNetNS(t) {
		return
	}
	setOnlyEnv(t, "FI_WEFT_ADVERTISE=127.0.0.2")
	server, client := expect.Value(Open("tcp://:0"))(t), expect.Value(Open("tcp://:0"))(t)
	if at, _ := server.Addr().AddrPort(); at.Addr().String() != "127.0.0.2" || at.Port() == 0 {
		t.Fatalf("it reports %v", server.Addr())
	}
	expect.OK(t, client.Send(t.Context(), expect.Value(client.Peer(server.Addr().String()))(t), 0, nil))
	expect.Value(server.Recv(t.Context(), AnyPeer, 0, nil))(t)
	expect.OK(t, errors.Join(client.Close(), server.Close()))
}

func TestAdvertisedAddressFollowsSetAddr(t *testing.T) {
	if !testenv.InNetNS(t) {
		return
	}
	setOnlyEnv(t, "FI_WEFT_ADVERTISE=127.0.0.2")
	p := expect.Value(NewPassiveEndpoint(Info{Src: Address{"tcp", ":7000"}, Endpoint: EndpointAttr{Type: MSG}}, nil))(t)
	for at, want := range map[string]string{":7001": "127.0.0.2:7001", "127.0.0.1:7002": "127.0.0.1:7002"} {
		expect.OK(t, p.SetAddr(Address{"tcp", at}))
		if got := p.Addr(); got != (Address{"tcp", want}) {
			t.Errorf("at %s it reports %v", at, got)
		}
	}
	expect.OK(t, p.Close())
}

// The root spells the value out for its documentation.
func TestDefaultLingerIsTheOneApplied(t *testing.T) {
	if DefaultLinger != setup.DefaultLinger {
		t.Errorf("%v is documented, and %v applied", DefaultLinger, setup.DefaultLinger)
	}
}
