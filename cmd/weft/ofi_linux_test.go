//go:build (amd64 || arm64) && !portable

package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/libfabric/standin"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// isolated runs the command with only loopback, since libfabric's providers would pick another interface.
func isolated(t *testing.T, env []string, args ...string) (string, error) {
	t.Helper()
	cmd := testenv.Isolated(t.Context(), t, append([]string{expect.Value(os.Executable())(t)}, args...)...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{mainVar + "=1", "GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// With WEFT_TEST_MATRIX=all it is the whole matrix, which takes some minutes.
func TestMatrixOnTheStandInForEachFabric(t *testing.T) {
	for _, fabric := range testenv.Scale(standin.Fabrics, []string{"efa"}) {
		pattern := "/(8|65537|4194304)/"
		if os.Getenv("WEFT_TEST_MATRIX") == "all" {
			pattern = ""
		} else if testenv.Scale(testenv.Race, true) || fabric == "usnic" { // ofi_rxd is slow
			pattern = "/(send|write|read)[^/]*/65537/"
		}
		// Trust changes nothing where no device moves the bytes.
		trusts := []string{"no"}
		if fabric == "efa" || fabric == "cxi" {
			trusts = testenv.Scale([]string{"yes", "no"}, []string{"yes"})
		}
		for _, trusted := range trusts {
			t.Run(fabric+"/trusted="+trusted, func(t *testing.T) {
				out, err := isolated(t, append(standin.Env(t, fabric), "FI_WEFT_TRUSTED_FABRIC="+trusted), "check", "-p", "ofi", "--run", pattern)
				if t.Log(out); err != nil || !strings.Contains(out, " passed, 0 failed, 0 skipped") {
					t.Errorf("did not pass whole: %v", err)
				}
			})
		}
	}
}

func TestInfoOnOFI(t *testing.T) {
	efa := standin.Env(t, "efa")
	for _, c := range []struct {
		env, line, want string
		fails           bool
	}{
		{"", "info -l", "auto\nofi\n", false},
		{"FI_PROVIDER=EFA,shm", "info -l", "auto\nshm\nofi\n", false},
		{"FI_PROVIDER=cxi,efa", "info -p ofi", "fabric: efa\n", false},
		{"FI_PROVIDER=tcp;ofi_rxm", "info -l", "tcp\n", false},
		{"FI_PROVIDER=tcp;ofi_rxm", "info -p ofi", "fabric: tcp;ofi_rxm\n", false},
		{"FI_PROVIDER=ofi FI_WEFT_OFI_PROVIDER=udp", "info", "fabric: udp;ofi_rxd\n", false},
		{"", "info -p ofi -f shm", "fabric: shm\n", false},
		{"FI_PROVIDER=", "info", "ofi is not available: this host has no EFA, Slingshot, Omni-Path or usNIC device", false},
		{"FI_PROVIDER=cxi", "info", "ofi is not available: libfabric 2.6 has no provider cxi with reliable datagrams on this host", false},
		{"FI_WEFT_OFI_PROVIDER=^efa", "info -p ofi", "this host has no EFA", true},
		{"", "info -p ofi -f weft", "libfabric's provider weft is Weft itself", true},
		{"", "info -p ofi -t dgram", "on offer: FI_EP_RDM or FI_EP_MSG", true},
	} {
		out, err := isolated(t, slices.Concat(efa, strings.Fields(c.env)), strings.Fields(c.line)...)
		if (err != nil) != c.fails || !strings.Contains(out, c.want) || strings.HasSuffix(c.line, "-l") && out != c.want {
			t.Errorf("%s weft %s: %v, want %q in\n%s", c.env, c.line, err, c.want, out)
		}
	}
}
