package interop

import (
	"bufio"
	"fmt"
	"io"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// compile builds testdata/peer.c and returns the path of the result.
func compile(t *testing.T) string {
	t.Helper()
	testenv.LibfabricHeaders(t)
	return testenv.Compile(t, "gcc", "testdata/peer.c", "-lfabric")
}

// A rig is the compiled peer, and how the two sides are set up.
type rig struct {
	path, host string
	provider   string // Weft's
	addressing string // of both sides' regions: offset or virtual
}

// A program is a running testdata/peer.c, which lists the commands.
type program struct {
	t      *testing.T
	host   string
	input  io.WriteCloser
	output *bufio.Reader
}

func (r rig) run(t *testing.T, typ string, env ...string) *program {
	t.Helper()
	cmd := exec.CommandContext(expect.Context(t), r.path, typ, r.host, r.addressing)
	cmd.Env, cmd.Stderr = append([]string{"LD_LIBRARY_PATH=" + testenv.Libfabric(t)}, env...), t.Output()
	p := &program{t, r.host, expect.Value(cmd.StdinPipe())(t), bufio.NewReader(expect.Value(cmd.StdoutPipe())(t))}
	expect.OK(t, cmd.Start())
	t.Cleanup(func() {
		if _ = p.input.Close(); t.Failed() {
			_ = cmd.Process.Kill()
		}
		if err := cmd.Wait(); err != nil {
			t.Errorf("the peer: %v", err)
		}
	})
	p.want("libfabric 2.6")
	return p
}

// tell gives a command without waiting for its answer.
func (p *program) tell(command string) {
	p.t.Helper()
	expect.Value(fmt.Fprintln(p.input, command))(p.t)
}

func (p *program) line() string {
	p.t.Helper()
	return strings.TrimSpace(expect.Value(p.output.ReadString('\n'))(p.t))
}

func (p *program) want(answer string) {
	p.t.Helper()
	if got := p.line(); got != answer {
		p.t.Fatalf("the peer says %q, want %q", got, answer)
	}
}

func (p *program) ask(command, answer string) {
	p.t.Helper()
	p.tell(command)
	p.want(answer)
}

// bind gives the command "open" or "listen", and returns the address.
func (p *program) bind(command string) netip.AddrPort {
	p.t.Helper()
	p.tell(command)
	port := expect.Value(strconv.ParseUint(strings.TrimPrefix(p.line(), "port "), 10, 16))(p.t)
	return netip.AddrPortFrom(netip.MustParseAddr(p.host), uint16(port))
}
