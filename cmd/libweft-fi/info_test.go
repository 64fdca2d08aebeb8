package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
)

// If libfabric could stack a provider of its own on Weft, it would list that first.
func TestListedAlone(t *testing.T) {
	t.Parallel()
	onEachTransport(t, func(t *testing.T, s settings) {
		out := s.pass(t, testenv.Program(t, "fi_info"), "-p", "weft")
		if all := strings.Count(out, "provider: "); all == 0 || all != strings.Count(out, "provider: weft\n") {
			t.Errorf("want weft alone:\n%s", out)
		}
		if !strings.Contains(out, "FI_EP_RDM") || !strings.Contains(out, "FI_EP_MSG") {
			t.Errorf("want both types of endpoint:\n%s", out)
		}
	})
}

func TestTransportIsChosen(t *testing.T) {
	t.Parallel()
	onEachRelease(t, func(t *testing.T, s settings) {
		for transport, remote := range map[string]bool{"": true, "auto": true, "tcp": true, "shm": false} {
			out, err := s.with("FI_WEFT_TRANSPORT="+transport).run(t, testenv.Program(t, "fi_info"), "-p", "weft", "-c", "FI_REMOTE_COMM")
			if (err == nil) != remote {
				t.Errorf("asking %q to reach other hosts: %v\n%s", transport, err, out)
			}
		}
	})
}

func TestSettingsAreListed(t *testing.T) {
	t.Parallel()
	onEachRelease(t, func(t *testing.T, s settings) {
		out := s.pass(t, testenv.Program(t, "fi_info"), "-e")
		for _, name := range []string{"FI_WEFT_TRANSPORT", "FI_WEFT_PEER_TIMEOUT"} {
			if !strings.Contains(out, name) {
				t.Errorf("fi_info -e does not list %s", name)
			}
		}
	})
}

// A bad setting is never taken for the default, and the log says which it is.
func TestBadSettings(t *testing.T) {
	t.Parallel()
	onEachRelease(t, func(t *testing.T, s settings) {
		for _, bad := range []string{"FI_WEFT_TRANSPORT=pigeon", "FI_WEFT_PEER_TIMEOUT=soon", "FI_WEFT_PEER_TIMEOUT=-1s"} {
			out, err := s.with(bad, "FI_LOG_LEVEL=warn").run(t, testenv.Program(t, "fi_info"), "-p", "weft")
			warning := regexp.MustCompile(`:weft:.*<warn>.*` + strings.Replace(bad, "=", ".*", 1))
			if err == nil || !strings.Contains(out, "fi_getinfo: -61") || !warning.MatchString(out) {
				t.Errorf("%s: got %v, want ENODATA and a warning\n%s", bad, err, out)
			}
		}
	})
}
