//go:build !portable

package gputest

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cuda"
	"github.com/weft-fabric/weft/internal/cuda/standin"
	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// The tags of an echo: whether the server is to use a new allocation for it.
const sameBuffer, newBuffer = 0, 1

// serveEchoes sends each message back out of the GPU's memory that it was received in.
func serveEchoes([]string) {
	ok := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ep, err := weft.Open("shm://")
	ok(err)
	buf, err := cuda.Alloc(0, long)
	ok(err)
	fmt.Println(ep.Addr())
	for ctx := context.Background(); ; {
		p, err := ep.Probe(ctx, weft.AnyPeer, 0, newBuffer)
		if ok(err); p.Tag == newBuffer {
			ok(cuda.Free(buf))
			buf, err = cuda.Alloc(0, long)
			ok(err)
		}
		_, err = p.RecvDevice(ctx, buf)
		ok(err)
		ok(ep.SendOp(ctx, &weft.Op{Peer: p.From, Device: buf}))
	}
}

func TestAnotherProcessesMemoryIsOpenedOnceUntilItIsReused(t *testing.T) {
	server := child.Self(t, "echo")
	server.Env = append(server.Environ(), standin.Env(t)...)
	a := open(t, "shm://")
	a.peer = must(a.Peer(child.Serve(t, server)))(t)
	src, dst := onGPU(t, long), onGPU(t, long)
	opens := func() int { return standin.Calls(t, "cuIpcOpenMemHandle") }
	before := opens()
	tags := []uint64{sameBuffer, sameBuffer, sameBuffer, newBuffer, sameBuffer, sameBuffer, newBuffer, newBuffer}
	for i, tag := range tags {
		src.put(noise(long, i))
		op := src.op(a.peer, 0, long)
		op.Flags, op.Tag = weft.Tagged, tag
		check(t, a.SendOp(bounded(t), op))
		sent := a.path()
		must(a.RecvOp(bounded(t), dst.op(a.peer, 0, long)))(t)
		if wantAlone(t, dst, 0, noise(long, i)); sent.Device != "ipc" || a.path().Device != "ipc" {
			t.Errorf("echo %d went by %+v, and came by %+v", i, sent, a.path())
		}
	}
	if standin.Real() {
		return
	}
	// A process that is held up for a second opens one anew.
	if n := opens() - before; n < 4 || n == len(tags) {
		t.Errorf("4 allocations were opened %d times for %d messages", n, len(tags))
	}
	expect.Eventually(t, "all are closed", func() bool { return standin.Calls(t, "cuIpcCloseMemHandle") == opens() })
}
