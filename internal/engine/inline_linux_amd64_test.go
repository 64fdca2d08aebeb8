//go:build !race && !portable

package engine

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
)

// Each call on the way of a short message costs it a few percent, and these are close to the compiler's limit.
func TestTheWayOfAShortMessageIsInlined(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "build", "-gcflags=-m", ".").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for file, calls := range map[string][]string{
		"send.go": {
			"progress.(*Worker).Enter", "progress.(*Worker).Leave", "session.(*Set).Recent", "connOf", "request.(*Side).IsUsual", "link.(*Link).HasRoom",
			"link.(*Link).Commit", "link.(*Link).EndRecord", "sys.CopyTo", "wire.PutPlain", "session.(*Conn).Pay", "complete.(*Sink).Prepare",
			"flow.(*Account).CanPay",
		},
		"recv.go": {"(*Endpoint).watchedSource", "(*Endpoint).onlyPosts", "match.(*Receives).Next"},
		"deliver.go": {
			"wire.ParsePlain", "match.(*Receives).Oldest", "match.(*Receives).RemoveOldest", "sys.CopyFrom", "sys.CopyFew", "progress.(*Worker).End",
			"flow.(*Account).Covers", "flow.(*Account).Spend",
		},
	} {
		inlined := map[string]bool{}
		for line := range strings.Lines(string(out)) {
			if at, call, ok := strings.Cut(strings.TrimSpace(line), ": inlining call to "); ok && strings.Contains(at, "/"+file+":") {
				inlined[call] = true
			}
		}
		for _, call := range calls {
			if !inlined[call] {
				t.Errorf("%s: %s is not inlined", file, call)
			}
		}
	}
}
