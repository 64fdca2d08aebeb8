package main

import (
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/providers"
)

func TestProgram(t *testing.T) {
	program := child.Build(t, ".")
	providers.Each(t, func(t *testing.T, address string) {
		server := child.Command(t, program, "serve", address)
		address = child.Serve(t, server)
		client := func(command string, key ...string) *exec.Cmd {
			return child.Command(t, program, append([]string{command, address}, key...)...)
		}
		wantFailure := func(cmd *exec.Cmd, want string) {
			cmd.Stderr = nil
			if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
				t.Errorf("%v printed %q and ended with %v, want %q", cmd.Args[1], out, err, want)
			}
		}

		var loads sync.WaitGroup
		for range 3 {
			loads.Go(func() {
				if out, err := client("load").Output(); err != nil || !strings.HasSuffix(string(out), "intact\n") {
					t.Errorf("load printed %q: %v", out, err)
				}
			})
		}
		loads.Wait()

		for _, blob := range []string{strings.Repeat("warp and weft ", 100_000), ""} {
			put := client("put", "cloth")
			put.Stdin = strings.NewReader(blob)
			expect.OK(t, put.Run())
			if got := expect.Value(client("get", "cloth").Output())(t); string(got) != blob {
				t.Errorf("put %d bytes, and got %d others", len(blob), len(got))
			}
		}
		wantFailure(client("get", "silk"), "no such blob")
		wantFailure(client("get", strings.Repeat("k", maxMessage)), "too long")
		wantFailure(client("get"), "usage")
	})
}
