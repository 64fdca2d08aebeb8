package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft/cmd/weft/internal/soak"
	"github.com/weft-fabric/weft/internal/testenv"
)

// Soaks run in a namespace, where a dead member's port cannot go to another test.

func TestSoakPassesOnEveryProvider(t *testing.T) {
	if !inNetNS(t) {
		return
	}
	each := testenv.Scale(2*time.Second, 100*time.Millisecond)
	p := startWeft(t, fmt.Sprint("check --timeout 2m --json --soak ", each*time.Duration(len(someProviders())), onSome()))
	lines := json.NewDecoder(strings.NewReader(p.succeeds()))
	for _, provider := range someProviders() {
		// It spells out the fields that scripts rely on.
		var got struct {
			Provider, Result                          string
			Seconds                                   float64
			Operations, Bytes, Kills, Restarts, Stops int
			Faults                                    map[string]int
		}
		err := lines.Decode(&got)
		if err != nil || got.Provider != provider || got.Result != "passed" || got.Seconds < each.Seconds() || got.Operations == 0 || got.Bytes == 0 ||
			got.Kills == 0 || got.Stops == 0 || got.Restarts != got.Kills || fmt.Sprint(got.Faults) != "map[corrupt:0 failed:0 hung:0 lost:0 reordered:0 repeated:0]" {
			t.Errorf("%s: %v in\n%s", provider, err, &p.stdout)
		}
	}
	if p.stderr.String() != "" {
		t.Errorf("stderr\n%s", &p.stderr)
	}
}

func TestSoakReportFailsOnAFaultOrGrowth(t *testing.T) {
	for want, result := range map[string]soak.Result{
		"faults:  2 lost, 0 repeated":         {Faults: map[soak.Kind]int{soak.Lost: 2}},
		"memory:  GREW: heap 1.0 to 9.0 MiB,": {Memory: soak.Memory{Early: soak.Usage{Heap: 1 << 20}, Late: soak.Usage{Heap: 9 << 20}}},
	} {
		var out strings.Builder
		c := &console{stdout: &out, stderr: &out}
		if reportSoak(c, "tcp", &result, nil); !c.failed || !strings.Contains(out.String(), want) || !strings.Contains(out.String(), "tcp: failed after") {
			t.Errorf("no failure with %q in\n%s", want, &out)
		}
	}
}
