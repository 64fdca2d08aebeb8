package compare

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// programs are the contenders' executables.
type programs struct {
	dir, fabric string // the first holds weft and libweft-fi.so
	peers       string // the prefix of libfabric and UCX
}

func build(t testing.TB) programs {
	testenv.LibfabricHeaders(t)
	testenv.MPICH(t) // whose prefix also has the other two
	p := programs{dir: t.TempDir(), peers: os.Getenv("WEFT_TEST_MPICH")}
	p.fabric = testenv.Compile(t, "gcc", "-O2", "testdata/fabric.c", "-lfabric")
	for _, args := range [][]string{
		{"-o", p.dir, "../../cmd/weft"},
		{"-buildmode=c-shared", "-tags", "libfabric", "-o", filepath.Join(p.dir, "libweft-fi.so"), "../../cmd/libweft-fi"},
	} {
		if out, err := exec.CommandContext(t.Context(), "go", append([]string{"build", "-buildvcs=false"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return p
}

// A contender is a shell command that does some work between CPUs 0 and 1, and
// prints a line of JSON as "weft bench" does.
type contender struct {
	name    string
	command func(programs, work) string
}

var (
	weft = contender{"weft", func(p programs, w work) string {
		return fmt.Sprintf("%s/weft bench %s -p %s -S %d -I %d --mtu 1500 --cpus 0,1 --json", p.dir, w.test, w.transport, w.size, w.count)
	}}
	libfabric     = contender{"libfabric", func(p programs, w work) string { return p.drive(ownProvider(w), "domain", w) }}
	libfabricSafe = contender{"libfabric", func(p programs, w work) string { return p.drive(ownProvider(w), "safe", w) }}
	provider      = contender{"weft", func(p programs, w work) string {
		return fmt.Sprintf("FI_PROVIDER_PATH=%s FI_WEFT_TRANSPORT=%s %s", p.dir, w.transport, p.drive("weft", "safe", w))
	}}
	ucx = contender{"ucx", func(p programs, w work) string {
		test, figure := "tag_bw", `"{\"msgs_per_sec\":" $8 "}"`
		if w.test == "lat" {
			test, figure = "tag_lat", `"{\"usec\":" $4 "}"`
		}
		return fmt.Sprintf(`export UCX_TLS=%s,self; %s/bin/ucx_perftest -c 1 >/dev/null &
			for i in $(seq 1000); do ss -Hltn | grep -q . && break; sleep 0.01; done
			%[2]s/bin/ucx_perftest 127.0.0.1 -c 0 -t %s -s %d -n %d -w %d -f -v | tail -1 | awk -F, '{print %s}'; wait`,
			strings.Replace(w.transport, "shm", "sm", 1), p.peers, test, w.size, w.count, w.count/4, figure)
	}}
)

func ownProvider(w work) string { return strings.Replace(w.transport, "udp", "udp;ofi_rxd", 1) }

func (p programs) drive(provider, threading string, w work) string {
	return fmt.Sprintf("LD_LIBRARY_PATH=%s/lib %s %s %s %s %d %d", p.peers, p.fabric, strconv.Quote(provider), threading, w.test, w.size, w.count)
}

// lossy has loopback cut bursts into packets, which it otherwise passes whole, and
// drops some of those.
const lossy = `ip link set lo gso_max_segs 1 && nft 'add table ip lossy; add chain ip lossy in { type filter hook input priority 0; };
	add rule ip lossy in meta l4proto udp numgen random mod 100 < 1 drop' && `

// measure returns the microseconds that c takes for one message of w.
func (p programs) measure(t testing.TB, c contender, w work) float64 {
	t.Helper()
	command := c.command(p, w)
	if w.loss {
		command = lossy + command
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*expect.Patience)
	defer cancel()
	var complaints strings.Builder
	cmd := testenv.Isolated(ctx, t, "bash", "-c", command)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = []string{"PATH=" + os.Getenv("PATH")}, &complaints, expect.Patience
	out, err := cmd.Output()
	var result struct {
		Usec float64 `json:"usec"`
		Rate float64 `json:"msgs_per_sec"`
	}
	if err = cmp.Or(err, json.Unmarshal(out, &result)); err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, out, &complaints)
	}
	return cmp.Or(result.Usec, 1e6/result.Rate)
}
