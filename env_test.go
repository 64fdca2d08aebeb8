package weft

import (
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/testenv"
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

func TestEnvironmentIsReadAsTyped(t *testing.T) {
	for assignments, want := range map[string]environment{
		"FI_LOG_LEVEL=1": {logLevel: new(slog.LevelWarn)},
		"FI_WEFT_MTU=1500;FI_VERBS_PREFER_XRC=Yes": {mtu: 1500, xrc: true},
		"FI_LOG_LEVEL= ":     {},
		"FI_LOG_LEVEL=Debug": {logLevel: new(slog.LevelDebug)},
		"FI_TCP_IFACE= eth0 ;FI_WEFT_SHM_DIR=/run/weft":    {iface: "eth0", shmDir: "/run/weft"},
		"FI_TCP_PORT_LOW_RANGE=7;FI_TCP_PORT_HIGH_RANGE=7": {portLow: 7, portHigh: 7},
		"FI_TCP_PORT_LOW_RANGE=7000":                       {portLow: 7000, portHigh: 65535},
		"FI_TCP_PORT_HIGH_RANGE=7000":                      {portLow: 1024, portHigh: 7000},
		"FI_WEFT_PEER_TIMEOUT=1M 30S":                      {peerTimeout: 90 * time.Second},
		"FI_WEFT_PEER_TIMEOUT=0":                           {peerTimeout: -1},
		"FI_WEFT_PEER_TIMEOUT=OFF":                         {peerTimeout: -1},
	} {
		setOnlyEnv(t, assignments)
		if got, err := readEnv(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", assignments, got, err, want)
		}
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
	} {
		setOnlyEnv(t, assignments)
		if _, err := GetInfo(Info{}); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want ErrInvalid with %s", assignments, err, want)
		}
	}
}
