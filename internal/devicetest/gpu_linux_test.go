//go:build !portable

package devicetest

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	gpumodel "github.com/weft-fabric/weft/internal/memory/model"
	"github.com/weft-fabric/weft/internal/rdma/model"
)

// A gpu is a model of one, and a node whose network card may reach it.
type gpu struct {
	*node
	memory *gpumodel.Device
}

// gpuPair returns nodes whose GPUs are registered in a way that [weft.Path] names.
func gpuPair(t *testing.T, way string) (a, b gpu) {
	var setups [2]setup
	for i, g := range []*gpu{&a, &b} {
		if g.memory = new(gpumodel.Device); way != "dmabuf" {
			g.memory.Fail(gpumodel.DMABuf, 0, errors.ErrUnsupported)
		}
		if way == "address" {
			setups[i].device = model.Options{PeerMemory: g.memory.Bytes}
		}
	}
	a.node, b.node = pair(t, setups[0], setups[1])
	return a, b
}

// alloc returns a buffer, and its bytes as a kernel sees them.
func (g gpu) alloc(size int) (weft.DeviceBuffer, []byte) {
	b := must(g.memory.Alloc(size+5))(g.t).Slice(5, size+5)
	return weft.DeviceBuffer(b), g.memory.Bytes(b.Addr(), size)
}

func (g gpu) expose(b weft.DeviceBuffer, rights weft.Flags) *weft.Region {
	return closing(g.t, must(g.Domain().RegisterDevice(b, rights, nil))(g.t))
}

func (g gpu) wantWay(way, why string) {
	g.t.Helper()
	path := must(g.Path(g.peer))(g.t)
	wantEqual(g.t, "the way", path.Device, way)
	wantEqual(g.t, "the reason is given", strings.Contains(path.Staged, why), way == "staged")
	wantEqual(g.t, "the GPU has copied", g.memory.Count(gpumodel.Start) > 0, way == "staged")
}

func TestModelGPUMemoryIsReachedInTheBestWay(t *testing.T) {
	for _, way := range []string{"dmabuf", "address", "staged"} {
		t.Run(way, func(t *testing.T) {
			a, b := gpuPair(t, way)
			data := noise(long)
			src, srcBytes := a.alloc(long)
			dst, dstBytes := b.alloc(long)
			copy(srcBytes, data)
			check(t, a.PostSend(&weft.Op{Peer: a.peer, Device: src}))
			must(b.RecvOp(bounded(t), &weft.Op{Device: dst}))(t)
			check(t, a.next().Err)
			wantBytes(t, dstBytes, data)
			a.wantWay(way, "cannot reach the memory of model:0")
			b.wantWay(way, "the peer's buffer is out of reach")

			far, _ := b.alloc(long)
			at := b.expose(far, readWrite).Remote()
			check(t, a.WriteOp(bounded(t), &weft.Op{Peer: a.peer, Device: src}, at))
			clear(srcBytes)
			check(t, a.ReadOp(bounded(t), &weft.Op{Peer: a.peer, Device: src}, at))
			wantBytes(t, srcBytes, data)
			wantEqual(t, "a GPU has copied", a.memory.Count(gpumodel.Start)+b.memory.Count(gpumodel.Start) > 0, way == "staged")
			wantIntact(a.node, b.node)
		})
	}
}

func TestModelGPUPoolIsPinnedOnce(t *testing.T) {
	const size, count = 100, 2000
	a, b := gpuPair(t, "dmabuf")
	pool, poolBytes := a.alloc(2 * size * count)
	far, _ := b.alloc(size * count)
	a.expose(pool, 0)
	list := must(weft.NewStridedList(weft.Stride{
		Device: pool, Region: b.expose(far, readWrite).Remote(), Size: size, Count: count, LocalStride: 2 * size, RemoteStride: size,
	}))(t)
	want := noise(len(poolBytes))
	for i := range count {
		clear(want[(2*i+1)*size:][:size])
	}
	check(t, a.Transfer(bounded(t), &weft.Transfer{Blocks: list, Peer: a.peer, Flags: weft.Read}))
	pins := a.device.Counts().Calls["RegisterDMABuf"]

	copy(poolBytes, noise(len(poolBytes)))
	check(t, a.Transfer(bounded(t), &weft.Transfer{Blocks: list, Peer: a.peer, Flags: weft.Write}))
	clear(poolBytes)
	check(t, a.Transfer(bounded(t), &weft.Transfer{Blocks: list, Peer: a.peer, Flags: weft.Read}))
	got := make([]byte, len(want))
	b.recv(got, 0)
	check(t, a.SendOp(bounded(t), &weft.Op{Peer: a.peer, Device: pool, Flags: weft.Tagged}))
	check(t, b.next().Err)
	wantBytes(t, got, want)
	wantEqual(t, "pins", [2]int{pins, a.device.Counts().Calls["RegisterDMABuf"]}, [2]int{1, 1})
	a.wantWay("dmabuf", "reach")
}
