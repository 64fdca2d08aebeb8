package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/cmd/weft/internal/check"
	"github.com/weft-fabric/weft/internal/testenv"
)

// The closing line is not logged unless a test fails: it would be taken for the
// totals of the tests themselves.
func closingLine(passed, failed int) string {
	return fmt.Sprintf("\n%d passed, %d failed, 0 skipped\n", passed, failed)
}

// A checkLine spells out the fields that scripts rely on.
type checkLine struct {
	Case, Provider, Endpoint, Operation, Completion, Progress, Result, Reason string
	Size, Passed, Failed, Skipped                                             int
}

func checkLines(t *testing.T, output string) (cases []checkLine, totals checkLine) {
	t.Helper()
	for text := range strings.Lines(output) {
		var line checkLine
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		cases = append(cases, line)
	}
	return cases[:len(cases)-1], cases[len(cases)-1]
}

func TestCheckPassesTheMatrix(t *testing.T) {
	sizes := ""
	if testenv.Race {
		sizes = `[^/]*/(\d{1,5}|262145)/` // longer ones take no other path, and most of the time
	}
	sizes = testenv.Scale(sizes, `[^/]*/(8|65537)/`)
	chosen, want := regexp.MustCompile("^/(rdm|msg)/[a-z]"+sizes), 0
	for _, c := range check.Matrix() {
		if chosen.MatchString(c.Name("")) {
			want++
		}
	}
	for _, provider := range someProviders() {
		if provider == "auto" && sizes != "" {
			continue // once connected it is one of the others
		}
		// In parts, so that each is well within a test's patience under the race detector.
		ran := 0
		for _, endpoint := range []string{"rdm", "msg"} {
			for _, operations := range testenv.Scale([]string{"[a-p]", "[q-s]", "[t-z]"}, []string{"[a-z]"}) {
				p := startWeft(t, "check --timeout 1m --json -p "+provider+" --run /"+endpoint+"/"+operations+sizes)
				status := p.wait()
				cases, totals := checkLines(t, p.stdout.String())
				ran += len(cases)
				bad := slices.DeleteFunc(cases, func(c checkLine) bool {
					return c.Result == "passed" || c.Result == "skipped" && c.Progress == "fd" && runtime.GOOS == "windows"
				})
				for _, c := range bad[:min(len(bad), 10)] {
					t.Errorf("%s: %s: %s", c.Case, c.Result, c.Reason)
				}
				if status != 0 || totals.Passed == 0 || p.stderr.String() != "" {
					t.Fatalf("%s: status %d, stderr\n%s", p.cmd, status, &p.stderr)
				}
			}
		}
		if all := len(check.Matrix()); ran != want || want < testenv.Scale(all/2, all/30) || sizes == "" && want != all {
			t.Errorf("%s: ran %d cases of %d", provider, ran, want)
		}
	}
}

func TestCheckRepeatsACaseByItsName(t *testing.T) {
	cases, totals := checkLines(t, startWeft(t, "check --json --run /MSG/write/65537/counter/"+onSome()).succeeds())
	if len(cases) != len(someProviders()) || totals != (checkLine{Passed: len(cases)}) {
		t.Fatalf("got %+v and %+v", cases, totals)
	}
	for _, c := range cases {
		if c.Case != fmt.Sprintf("%s/%s/%s/%d/%s/%s", c.Provider, c.Endpoint, c.Operation, c.Size, c.Completion, c.Progress) {
			t.Errorf("got %+v", c)
		}
		if got := startWeft(t, "check --run "+c.Case).succeeds(); !strings.HasSuffix(got, closingLine(1, 0)) {
			t.Errorf("--run %s printed\n%s", c.Case, got)
		}
	}
}

func TestCheckListenerOutlivesItsClients(t *testing.T) {
	for _, provider := range someProviders() {
		_, addr := startListener(t, "check", provider)
		killed := startWeft(t, "check --json "+addr)
		killed.stdout.await(t, "\n")
		killed.signal(os.Kill)
		startWeft(t, "bench "+addr).failsWith("the listener serves weft check")
		startWeft(t, "check --run /read/4096/ "+addr).succeeds()
	}
}

func TestCheckFindsAListenerOnTheDefaultPort(t *testing.T) {
	if !inNetNS(t) {
		return
	}
	startWeft(t, "check --listen").stdout.await(t, `run: weft check auto://.*:47594\n`)
	for _, host := range []string{"127.0.0.1", "::1"} {
		if got := startWeft(t, "check --run /data/64/queue/ "+host).succeeds(); !strings.HasSuffix(got, closingLine(6, 0)) {
			t.Errorf("%s: printed\n%s", host, got)
		}
	}
	p := startWeft(t, "check --run /data/64/queue/ tcp://127.0.0.1:1")
	if status, got := p.wait(), p.stdout.String(); status != 1 || !strings.Contains(got, `"weft check --listen"`) || !strings.HasSuffix(got, closingLine(0, 2)) {
		t.Errorf("with no listener: status %d, printed\n%s", status, got)
	}
}

func TestCheckFailsWhenItsPeerDies(t *testing.T) {
	for _, provider := range someProviders() {
		listener, addr := startListener(t, "check", provider)
		p := startWeft(t, "check --json "+addr)
		p.stdout.await(t, "\n")
		listener.signal(os.Kill)
		status := p.wait()
		cases, totals := checkLines(t, p.stdout.String())
		if last := cases[len(cases)-1]; status != 1 || totals.Failed == 0 || len(cases) != len(check.Matrix()) || !strings.HasPrefix(last.Reason, "not run: ") {
			t.Errorf("%s: status %d, %+v, %+v", provider, status, last, totals)
		}
	}
}

func TestCheckReportNamesFailuresAndSkips(t *testing.T) {
	var stdout, stderr strings.Builder
	r, c := &checkReport{console: &console{stdout: &stdout, stderr: &stderr}}, check.Matrix()[0]
	r.begin("tcp", []*check.Case{c, c, c})
	r.add(c, check.Result{Outcome: check.Passed})
	r.add(c, check.Result{Outcome: check.Skipped, Reason: "no FI_RMA"})
	r.add(c, check.Result{Outcome: check.Failed, Reason: "wrong"})
	r.end(nil)
	if r.finish("cuda", "node2"); !r.failed || stderr.Len() > 0 {
		t.Errorf("failed %t, stderr %q", r.failed, &stderr)
	}
	name := c.Name("tcp")
	for _, want := range []string{"FAIL " + name + ": wrong\n", "SKIP tcp: 1 cases: no FI_RMA\n", "weft check --memory cuda --run " + name + " node2\n1 passed, 1 failed, 1 skipped\n"} {
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("no %q in\n%s", want, &stdout)
		}
	}
}
