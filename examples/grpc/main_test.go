package main

import (
	"fmt"
	"log"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/versus"
)

func TestMain(m *testing.M) {
	child.Main(func(role []string) {
		switch role[0] {
		case "weft":
			log.Fatal(listen(role[1]))
		case "echo":
			log.Fatal(serveEcho(role[1], role[2]))
		}
		listener, err := net.Listen(role[0], role[1])
		if err != nil {
			log.Fatal(err)
		}
		log.Fatal(serve(listener))
	})
	m.Run()
}

func needSHM(t testing.TB) {
	testenv.Need(t, slices.Contains(weft.Providers(), "shm"), "needs the shm provider")
}

func TestProgram(t *testing.T) {
	needSHM(t)
	program := child.Build(t, ".")
	address := child.Serve(t, child.Command(t, program, "serve", "shm://"))
	for range 3 {
		if out := expect.Value(child.Command(t, program, "check", address).Output())(t); string(out) != "SERVING\n" {
			t.Fatalf("the client printed %q", out)
		}
	}
}

// BenchmarkUnary times calls to another process against those over a Unix socket.
func BenchmarkUnary(b *testing.B) {
	needSHM(b)
	for _, c := range []struct{ callers, conns int }{{1, 1}, {16, 1}, {16, 16}} {
		b.Run(fmt.Sprintf("callers=%d,conns=%d", c.callers, c.conns), func(b *testing.B) {
			shm := server(b, "weft", "shm://")
			socket := server(b, "unix", filepath.Join(b.TempDir(), "s"))
			var ours, theirs []*grpc.ClientConn
			for range c.conns {
				x := expect.Value(dial(shm))(b)
				y := expect.Value(grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials())))(b)
				b.Cleanup(func() { _, _ = x.Close(), y.Close() })
				ours, theirs = append(ours, x), append(theirs, y)
			}
			versus.Run(b, c.callers*calls, func() { batch(b, c.callers, ours) }, func() { batch(b, c.callers, theirs) })
		})
	}
}

// calls is how many each caller makes in a batch.
const calls = 50

func batch(b *testing.B, callers int, conns []*grpc.ClientConn) {
	var group sync.WaitGroup
	defer group.Wait()
	for i := range callers {
		group.Go(func() {
			client := healthpb.NewHealthClient(conns[i%len(conns)])
			for range calls {
				if _, err := client.Check(b.Context(), &healthpb.HealthCheckRequest{}); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
}

// server starts one in a role, and returns its address. If this process is confined to
// one CPU, which should be 0, the server gets CPU 1.
func server(b *testing.B, role ...string) string {
	cmd := child.Self(b, role...)
	if runtime.NumCPU() == 1 {
		cmd.Path, cmd.Args = testenv.Program(b, "taskset"), append([]string{"taskset", "-c", "1"}, cmd.Args...)
	}
	return child.Serve(b, cmd)
}
