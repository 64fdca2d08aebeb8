//go:build unix

package suite

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// childVar is set in a process that spawn has started.
const childVar = "WEFT_TEST_CHILD"

// A childPipe is one end of the line between a test and its child process.
type childPipe struct {
	t       *testing.T
	in, out *os.File
	decoder *json.Decoder
	inChild bool
}

// A child is a process that runs the other side of a test.
type child struct {
	*childPipe
	cmd    *exec.Cmd
	output bytes.Buffer
}

// spawn runs body in a new process, which is killed when the test ends.
//
// That process runs the same test, and there spawn calls body and never returns.
// So spawn must come before anything in the test that has an effect, and all
// children of one test have the same body.
func spawn(t *testing.T, body func(parent *childPipe)) *child {
	t.Helper()
	return spawnWith(t, childAttr(), body)
}

// spawnWith is spawn for a process that has the given attributes.
func spawnWith(t *testing.T, attr *syscall.SysProcAttr, body func(parent *childPipe)) *child {
	t.Helper()
	if os.Getenv(childVar) != "" {
		parent := childOpenPipe(t, os.NewFile(3, "from parent"), os.NewFile(4, "to parent"))
		parent.inChild = true
		body(parent)
		parent.await() // for the kill
		t.Fatal("the parent expects more of its child")
	}
	childIn, out, err := os.Pipe()
	check(t, err)
	in, childOut, err := os.Pipe()
	check(t, err)
	c := &child{childPipe: childOpenPipe(t, closing(t, in), closing(t, out))}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	c.cmd = exec.Command(must(os.Executable())(t), "-test.v", "-test.short="+strconv.FormatBool(testing.Short()), "-test.run="+pattern)
	c.cmd.Env = append(os.Environ(), childVar+"=1", "GORACE=halt_on_error=1")
	c.cmd.ExtraFiles = []*os.File{childIn, childOut}
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.SysProcAttr = &c.output, &c.output, attr
	check(t, errors.Join(c.cmd.Start(), childIn.Close(), childOut.Close()))
	t.Cleanup(c.kill)
	return c
}

// kill sends SIGKILL and reaps c. It is an error if c had ended or failed before.
func (c *child) kill() {
	if c.cmd.ProcessState != nil {
		return
	}
	_ = c.cmd.Process.Kill() // it may have exited
	err := c.cmd.Wait()
	// A child that does well prints one line, which names the test.
	if c.cmd.ProcessState.Exited() || strings.Contains(c.output.String(), ".go:") {
		c.t.Errorf("child %d failed (%v):\n%s", c.cmd.Process.Pid, err, &c.output)
	}
}

// stop sends SIGSTOP and waits for it to take effect.
func (c *child) stop() {
	c.t.Helper()
	check(c.t, c.cmd.Process.Signal(syscall.SIGSTOP))
	c.awaitStop()
}

// awaitStop waits until all of c's threads have stopped.
func (c *child) awaitStop() {
	c.t.Helper()
	var status syscall.WaitStatus
	for start := time.Now(); time.Since(start) < patience; time.Sleep(50 * time.Microsecond) {
		if must(syscall.Wait4(c.cmd.Process.Pid, &status, syscall.WUNTRACED|syscall.WNOHANG, nil))(c.t) != 0 {
			break
		}
	}
	if status == 0 || status.Exited() || status.Signaled() {
		c.t.Fatalf("the child did not stop: status %#x", status)
	}
}

func (c *child) resume() {
	c.t.Helper()
	check(c.t, c.cmd.Process.Signal(syscall.SIGCONT))
}

// childStopSelf stops the calling process, for a parent that is in awaitStop.
func childStopSelf(t *testing.T) { check(t, syscall.Kill(os.Getpid(), syscall.SIGSTOP)) }

func childOpenPipe(t *testing.T, in, out *os.File) *childPipe {
	return &childPipe{t: t, in: in, out: out, decoder: json.NewDecoder(in)}
}

// childTell sends a value to the other end, for childHear.
func childTell[T any](p *childPipe, value T) {
	p.t.Helper()
	check(p.t, json.NewEncoder(p.out).Encode(value))
}

func childHear[T any](p *childPipe) (value T) {
	p.t.Helper()
	if !p.inChild {
		// The child's patience runs out first, so that it can say what it lacks.
		check(p.t, p.in.SetReadDeadline(time.Now().Add(patience+5*time.Second)))
	}
	if err := p.decoder.Decode(&value); err != nil {
		p.t.Fatalf("no word from the other process: %v", err)
	}
	return value
}

// proceed lets the other end's await return.
func (p *childPipe) proceed() {
	p.t.Helper()
	childTell(p, struct{}{})
}

func (p *childPipe) await() {
	p.t.Helper()
	childHear[struct{}](p)
}
