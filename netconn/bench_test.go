package netconn_test

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/versus"
	"github.com/weft-fabric/weft/netconn"
)

// streamBatch is how much a sink reads before it answers.
const streamBatch = 16 << 20

// compare times batches on a connection to another process against those on a socket.
func compare(b *testing.B, role string, ops int, batch func(*testing.B, net.Conn)) {
	for _, c := range []struct{ provider, address, network string }{
		{"shm", "shm://", "tcp"},
		{"shm", "shm://", "unix"},
		{"tcp", "tcp://127.0.0.1:0", "tcp"},
	} {
		b.Run(c.provider+"-vs-"+c.network, func(b *testing.B) {
			socket := "127.0.0.1:0"
			if c.network == "unix" {
				socket = filepath.Join(b.TempDir(), "s")
			}
			ours := expect.Value(netconn.Dial(b.Context(), child.Serve(b, child.Self(b, role, "weft", c.address))))(b)
			theirs := expect.Value(net.Dial(c.network, child.Serve(b, child.Self(b, role, c.network, socket))))(b)
			versus.Run(b, ops, func() { batch(b, ours) }, func() { batch(b, theirs) })
			_, _ = ours.Close(), theirs.Close()
		})
	}
}

// exchange writes out some times over, and then fills in.
func exchange(b *testing.B, c net.Conn, out []byte, times int, in []byte) {
	for range times {
		if _, err := c.Write(out); err != nil {
			b.Fatal(err)
		}
	}
	if _, err := io.ReadFull(c, in); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	const ops = 100
	for _, size := range []int{8, 4096} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			buf := make([]byte, size)
			compare(b, "echo", ops, func(b *testing.B, c net.Conn) {
				for range ops {
					exchange(b, c, buf, 1, buf)
				}
			})
		})
	}
}

// BenchmarkStream counts a write of 256 KiB as an operation.
func BenchmarkStream(b *testing.B) {
	buf := make([]byte, 256<<10)
	ops := streamBatch / len(buf)
	compare(b, "sink", ops, func(b *testing.B, c net.Conn) { exchange(b, c, buf, ops, buf[:1]) })
}
