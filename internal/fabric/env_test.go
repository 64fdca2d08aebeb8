package fabric

import (
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestEnvironmentIsReadAsTyped(t *testing.T) {
	for assignments, want := range map[string]Env{
		"FI_LOG_LEVEL=1": {LogLevel: new(slog.LevelWarn)},
		"FI_WEFT_MTU=1500;FI_VERBS_PREFER_XRC=Yes":             {MTU: 1500, XRC: true},
		"FI_WEFT_TRAFFIC_CLASS=0x6A;FI_WEFT_SERVICE_LEVEL=010": {TrafficClass: 106, ServiceLevel: 10},
		"FI_WEFT_RAILS=eth0, eth1 eth1,":                       {Rails: []string{"eth0", "eth1", "eth1"}},
		"FI_WEFT_TRUSTED_FABRIC=1":                             {TrustedFabric: true},
		"FI_LOG_LEVEL= ":                                       {},
		"FI_LOG_LEVEL=Debug":                                   {LogLevel: new(slog.LevelDebug)},
		"FI_TCP_IFACE= eth0 ;FI_WEFT_SHM_DIR=/run/weft":        {Iface: "eth0", SHMDir: "/run/weft"},
		"FI_TCP_PORT_LOW_RANGE=7;FI_TCP_PORT_HIGH_RANGE=7":     {PortLow: 7, PortHigh: 7},
		"FI_TCP_PORT_LOW_RANGE=7000":                           {PortLow: 7000, PortHigh: 65535},
		"FI_TCP_PORT_HIGH_RANGE=7000":                          {PortLow: 1024, PortHigh: 7000},
		"FI_WEFT_PEER_TIMEOUT=1M 30S":                          {PeerTimeout: 90 * time.Second},
		"FI_WEFT_PEER_TIMEOUT=0":                               {PeerTimeout: -1},
		"FI_WEFT_PEER_TIMEOUT=OFF":                             {PeerTimeout: -1},
		"FI_WEFT_LINGER=1.5 s;FI_WEFT_WATCH_IDLE=TRUE":         {Linger: 1500 * time.Millisecond, WatchIdle: true},
		"FI_WEFT_BUFFERED_RECV=16Mi":                           {Budget: 16 << 20},
		"FI_WEFT_BUFFERED_RECV=1.5 GB":                         {Budget: 3 << 29},
		"FI_WEFT_BUFFERED_RECV=65536":                          {Budget: 64 << 10},
		"FI_WEFT_LINGER=0s;FI_WEFT_WATCH_IDLE=0":               {Linger: -1},
		"FI_WEFT_LINGER=Off;FI_WEFT_MAX_HANDSHAKES=off":        {Linger: -1, MaxHandshakes: -1},
		"FI_WEFT_MAX_HANDSHAKES= 4096\r;FI_WEFT_MAX_PEERS=0":   {MaxHandshakes: 4096, MaxPeers: -1},
		"FI_WEFT_ADVERTISE= Store-0.Example.com : 31000\r\n":   {Advertise: Advertised{"store-0.example.com", 31000}},
		"FI_WEFT_ADVERTISE=203.0.113.7":                        {Advertise: Advertised{"203.0.113.7", 0}},
		"FI_WEFT_ADVERTISE=2001:DB8::7":                        {Advertise: Advertised{"2001:db8::7", 0}},
		"FI_WEFT_ADVERTISE=[2001:db8::7]:80":                   {Advertise: Advertised{"2001:db8::7", 80}},
	} {
		for _, s := range Settings {
			t.Setenv(s.Name, "")
		}
		for assignment := range strings.SplitSeq(assignments, ";") {
			name, value, _ := strings.Cut(assignment, "=")
			t.Setenv(name, value)
		}
		if got, err := ReadEnv(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", assignments, got, err, want)
		}
	}
}
