package weft

import (
	"errors"
	"strings"
	"testing"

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
