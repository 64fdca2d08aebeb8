package main

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// mainVar makes the test binary act as the command, as do the peers it starts.
const mainVar = "WEFT_TEST_MAIN"

// patience only keeps a hang from lasting: nothing here should come near it.
const patience = 5 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(mainVar) != "" {
		main()
	}
	for _, entry := range os.Environ() { // the developer's settings are not for these tests
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "FI_") {
			_ = os.Unsetenv(name)
		}
	}
	if flag.Parse(); testing.Short() {
		_ = flag.Set("test.parallel", "6") // at this scale the parallel tests mostly sleep
	}
	os.Exit(m.Run())
}

// someProviders returns all, or under -short just one.
func someProviders() []string { return testenv.Scale(weft.Providers(), []string{"tcp"}) }

// onSome returns the flag that chooses those, with a space before it.
func onSome() string { return " -p " + strings.Join(someProviders(), ",") }

// inNetNS is [testenv.InNetNS] for a test that runs beside others, with which it shares no port.
func inNetNS(t *testing.T) bool {
	t.Helper()
	t.Parallel()
	return testenv.InNetNS(t)
}

// An output can be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// eventually waits until ok, and reports whether that happened.
func eventually(ok func() bool) bool {
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// await returns the last group of the pattern, once o matches it.
func (o *output) await(t *testing.T, pattern string) string {
	t.Helper()
	re := regexp.MustCompile(pattern)
	if !eventually(func() bool { return re.MatchString(o.String()) }) {
		t.Fatalf("no %q in\n%s", pattern, o)
	}
	match := re.FindStringSubmatch(o.String())
	return match[len(match)-1]
}

type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	hung           func() bool
}

// start runs a program, at most until the test ends. The line is split at spaces.
func start(t *testing.T, program, line string, env ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	p := &process{t: t, cmd: exec.CommandContext(ctx, program, strings.Fields(line)...)}
	p.hung = func() bool { return ctx.Err() != nil }
	p.cmd.Env = append(os.Environ(), env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &p.stdout, &p.stderr, patience
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait() // it may have been waited for
	})
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func startWeft(t *testing.T, line string, env ...string) *process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// The race detector would otherwise sleep a second at each exit.
	return start(t, self, line, append(env, mainVar+"=1", "GORACE=atexit_sleep_ms=0")...)
}

// startListener returns a command's listener on loopback, and the address that it prints.
func startListener(t *testing.T, command, provider string, env ...string) (*process, string) {
	t.Helper()
	p := startWeft(t, command+" --listen 127.0.0.1:0 -p "+provider, env...)
	return p, p.stdout.await(t, `run: weft `+command+` (\S+)\n`)
}

// wait returns the exit status, once p and all that share its output have ended.
func (p *process) wait() int {
	p.t.Helper()
	_ = p.cmd.Wait() // the status tells
	if p.hung() {
		p.t.Fatalf("%s hung:\n%s%s", p.cmd, &p.stdout, &p.stderr)
	}
	return p.cmd.ProcessState.ExitCode()
}

// succeeds returns what p prints.
func (p *process) succeeds() string {
	p.t.Helper()
	if status := p.wait(); status != 0 {
		p.t.Fatalf("%s: status %d:\n%s%s", p.cmd, status, &p.stdout, &p.stderr)
	}
	return p.stdout.String()
}

func (p *process) failsWith(want string) {
	p.t.Helper()
	if status := p.wait(); status != 1 || !strings.Contains(p.stderr.String(), want) {
		p.t.Errorf("%s: status %d, stderr %q; want 1 and %q", p.cmd, status, &p.stderr, want)
	}
}

func (p *process) signal(sig os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatal(err)
	}
}
