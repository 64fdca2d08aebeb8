package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/providers"
)

const endless = "1000000000"

type process struct {
	*exec.Cmd
	out     *bufio.Reader
	address string
}

func start(t *testing.T, program string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: child.Command(t, program, args...)}
	p.out = bufio.NewReader(expect.Value(p.StdoutPipe())(t))
	expect.OK(t, p.Start())
	hung := time.AfterFunc(2*expect.Patience, func() { _ = p.Process.Kill() })
	t.Cleanup(func() { _ = p.Wait(); hung.Stop() })
	p.address = strings.Fields(expect.Value(p.out.ReadString('\n'))(t))[2]
	return p
}

// kill fails the test if p has ended by itself, as it does at a wrong page.
func (p *process) kill(t *testing.T) {
	t.Helper()
	expect.OK(t, p.Process.Kill())
	if err := p.Wait(); p.ProcessState.ExitCode() != -1 {
		t.Fatal("the process had ended:", err)
	}
}

// finish waits for p to succeed with all its pages free, and returns what else it says.
func (p *process) finish(t *testing.T) string {
	t.Helper()
	said := string(expect.Value(io.ReadAll(p.out))(t))
	expect.OK(t, p.Wait())
	rest, ok := strings.CutPrefix(said, fmt.Sprintf("%d of %[1]d pages free", poolPages))
	if !ok {
		t.Fatal("the process has ended with", said)
	}
	return rest
}

// finished returns the requests of a journal in order, and one more than the highest.
func finished(t *testing.T, journal string) (requests []int, end int) {
	t.Helper()
	for line := range strings.Lines(string(expect.Value(os.ReadFile(journal))(t))) {
		if number, whole := strings.CutSuffix(line, "\n"); whole {
			request := expect.Value(strconv.Atoi(number))(t)
			requests, end = append(requests, request), max(end, request+1)
		}
	}
	slices.Sort(requests)
	return requests, end
}

// awaitProgress waits for the requests that are under way, and for some that begin afterwards.
func awaitProgress(t *testing.T, journal string) {
	t.Helper()
	_, end := finished(t, journal)
	goal := end + 8*workers
	expect.Eventually(t, "each request is finished once", func() bool {
		requests, _ := finished(t, journal)
		return len(requests) > goal && requests[goal] == goal
	})
}

func TestEitherSideRestarts(t *testing.T) {
	program := child.Build(t, ".")
	providers.Sample(t, []string{"auto", "tcp"}, func(t *testing.T, address string) {
		t.Parallel()
		journal := filepath.Join(t.TempDir(), "journal")
		prefill := start(t, program, "prefill", testenv.Vacant(t, address))
		decode := start(t, program, "decode", testenv.Vacant(t, address), prefill.address, endless, journal)
		awaitProgress(t, journal)
		for range 2 {
			prefill.kill(t)
			prefill = start(t, program, "prefill", prefill.address)
			awaitProgress(t, journal)
			decode.kill(t)
			decode = start(t, program, "decode", decode.address, prefill.address, endless, journal)
			awaitProgress(t, journal)
		}

		// The leases of a stopped decoder run out, and another decoder's requests get the pages.
		expect.OK(t, decode.Process.Signal(syscall.SIGSTOP))
		time.Sleep(leaseTime + leaseTime/10)
		start(t, program, "decode", address, prefill.address, strconv.Itoa(poolPages/2), journal+"2").finish(t)
		expect.OK(t, decode.Process.Signal(syscall.SIGCONT))
		awaitProgress(t, journal)

		decode.kill(t)
		_, count := finished(t, journal)
		start(t, program, "decode", decode.address, prefill.address, strconv.Itoa(count), journal).finish(t)
		if requests, _ := finished(t, journal); len(requests) != count || len(slices.Compact(requests)) != count {
			t.Errorf("the journal does not have each of %d requests once", count)
		}
		expect.OK(t, prefill.Process.Signal(syscall.SIGTERM))
		if prefill.finish(t) == ", 0 notices\n" {
			t.Error("leases have ended only by running out")
		}
	})
}
