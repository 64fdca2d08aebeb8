//go:build !portable

package devicetest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	gpumodel "github.com/weft-fabric/weft/internal/memory/model"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/testenv"
)

func TestModelEndpointAtOneDevicesAddressKeepsToIt(t *testing.T) {
	a, _ := pair(t, setup{device: twoDevices}, setup{device: twoDevices})
	wantEqual(t, "rails", must(a.Path(a.peer))(t).Rails, "")
}

func TestModelRailsAdmitAsThePassiveEndpointDid(t *testing.T) {
	plain := onNodes(0)
	plain.info = ofType(weft.MSG).info
	keyed := plain
	keyed.config.AuthKey = []byte("for every rail")
	w, requests := newWorld(t), closing(t, weft.NewEventQueue())
	a, b := w.open(keyed), w.open(plain)
	p := closing(t, must(weft.NewPassiveEndpoint(b.info, &keyed.config))(t))
	check(t, errors.Join(p.BindEventQueue(requests), p.Listen(), a.Connect(p.Addr(), nil)))
	check(t, b.Accept(must(requests.Wait(bounded(t)))(t).Request, nil))
	check(t, errors.Join(must(a.events.Wait(bounded(t)))(t).Err, must(b.events.Wait(bounded(t)))(t).Err))
	awaitRails(a, 2)
	pass(a, b, long)
	wantEqual(t, "bytes by the devices", b.Stats().DeviceBytes, long)
}

func TestModelIWARPRailsFailOverWithTrustAtOneEnd(t *testing.T) {
	for _, first := range []bool{false, true} {
		sa := onNodes(0)
		sa.device.IWARP = true
		sb := sa
		sa.config.TrustedFabric, sb.config.TrustedFabric = first, !first
		a, b := pair(t, sa, sb)
		awaitRails(a, 2)
		l := newRailLoad(a, b)
		l.awaitStriping(2)
		for range 3 {
			l.round(func() { setPort(b, 1, model.Down) })
		}
		wantIntact(a, b)
		wantEqual(t, "bytes by the devices", a.Stats().DeviceBytes+b.Stats().DeviceBytes, 0)
	}
}

func TestModelFirstMessageWaitsForARail(t *testing.T) {
	w := newWorld(t)
	a, b := w.open(onNodes(0)), w.open(onNodes(0))
	a.peer = must(a.Peer(b.Addr().String()))(t)
	pass(a, b, long)
	wantEqual(t, "failures to pin", a.Stats().PinFailures, 0)
}

func TestModelRegionIsLockedOnceForEachRail(t *testing.T) {
	const size = 4 << 20
	s := onNodes(0)
	s.device.LockLimit = 64 << 20
	a, b := railPair(t, s)
	before := b.device.Counts().Locked
	check(t, a.Write(bounded(t), a.peer, b.register(make([]byte, size), readWrite).Remote(), 0, noise(long)))
	wantEqual(t, "times that it is locked", (b.device.Counts().Locked-before+size/2)/size, 2)
}

func TestModelMemoryIsPinnedOnDevicesThatAreUp(t *testing.T) {
	a, b := railPair(t, onNodes(7, 0, 7, 0, 0))
	for _, near := range []int{0, 2, 4, 5} {
		setPort(a, near, model.Down)
	}
	awaitRails(a, 2)
	pass(a, b, long)
	wantEqual(t, "bytes by the devices", b.Stats().DeviceBytes, long)
}

func TestModelGPUPoolUsesTheRailsThatHaveItsPin(t *testing.T) {
	w := newWorld(t)
	a, b := gpu{node: w.open(onNodes(7, 0, 7, 0, 0)), memory: new(gpumodel.Device)}, w.open(onNodes(0, 7, 0, 7, 0))
	a.peer = must(a.Peer(b.Addr().String()))(t)
	pass(a.node, b, 1)
	awaitRails(a.node, 6)
	awaitRails(&node{Endpoint: b.Endpoint, t: t, peer: b.Stats().Peers[0].Peer}, 6)
	pool, _ := a.alloc(railBulk)
	a.expose(pool, 0)
	at, pins := b.register(make([]byte, railBulk), readWrite).Remote(), 0
	for i := range 20 {
		if check(t, a.WriteOp(bounded(t), &weft.Op{Peer: a.peer, Device: pool}, at)); i == 0 {
			pins = a.device.Counts().Calls["RegisterDMABuf"]
		}
	}
	wantEqual(t, "pins of the pool", a.device.Counts().Calls["RegisterDMABuf"], pins)
}

// Cancels and closing regions make the engine wait for the devices, also in the middle of a delivery.
func TestModelRailsComeAndGoUnderCancelsAndClosingRegions(t *testing.T) {
	a, b := railPair(t, onNodes(0, 0))
	nodes, until := [2]*node{a, b}, time.Now().Add(testenv.Scale(2*time.Second, time.Second/2))
	var group sync.WaitGroup
	group.Go(func() {
		for r := rand.New(rand.NewPCG(0, 0)); time.Now().Before(until); {
			device := nodes[r.IntN(2)].device.Device(r.IntN(2))
			device.SetPort(model.Down)
			time.Sleep(time.Duration(r.IntN(20)) * time.Millisecond)
			device.SetPort(model.Up)
			time.Sleep(time.Duration(r.IntN(80)) * time.Millisecond)
		}
	})
	for i := range 4 {
		from, to, pool := nodes[i%2], nodes[1-i%2], make([]byte, 2*railBulk)
		group.Go(func() {
			for r := rand.New(rand.NewPCG(uint64(i), 1)); time.Now().Before(until) && !t.Failed(); {
				size := 1 + r.IntN(railBulk)
				data, got := pool[:copy(pool, noise(size))], pool[railBulk:][:size]
				region, err := to.Domain().Register(make([]byte, size), readWrite, nil)
				local, localErr := from.Domain().Register(pool, 0, nil)
				if err = errors.Join(err, localErr); err != nil {
					t.Error(err)
					return
				}
				err = from.Write(bounded(t), from.peer, region.Remote(), 0, data)
				soon, cancel := context.WithTimeout(t.Context(), time.Duration(r.IntN(3000))*time.Microsecond)
				_ = from.Read(soon, from.peer, region.Remote(), 0, got) // it may be canceled
				cancel()
				clear(got)
				err = errors.Join(err, from.Read(bounded(t), from.peer, region.Remote(), 0, got), region.Close(), local.Close())
				if err != nil || !bytes.Equal(got, data) {
					t.Errorf("%d bytes, right: %v, error %v", size, bytes.Equal(got, data), err)
				}
			}
		})
	}
	group.Wait()
	wantIntact(a, b)
}
