//go:build !portable

package devicetest

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/rdma/model"
)

// eachPool runs test with each set of rights that a pool can have.
func eachPool(t *testing.T, test func(t *testing.T, a, b *node, rights weft.Flags)) {
	for _, rights := range []weft.Flags{0, weft.RemoteRead, readWrite} {
		t.Run(fmt.Sprintf("rights=%v", rights), func(t *testing.T) {
			a, b := pair(t, setup{}, setup{})
			test(t, a, b, rights)
		})
	}
}

// usePool sends and writes out of buf, and then reads and receives into it.
func usePool(a, b *node, at weft.RemoteRegion, buf []byte) {
	t, data := a.t, noise(len(buf))
	t.Helper()
	copy(buf, data)
	sendFrom(a, b, buf)
	check(t, a.Write(bounded(t), a.peer, at, 0, buf))
	clear(buf)
	check(t, a.Read(bounded(t), a.peer, at, 0, buf))
	wantBytes(t, buf, data)
	clear(buf)
	b.send(data, 1)
	must(a.Recv(bounded(t), a.peer, 1, buf))(t)
	check(t, b.next().Err)
	wantBytes(t, buf, data)
}

func sendFrom(a, b *node, buf []byte) {
	t, got := a.t, make([]byte, len(buf))
	t.Helper()
	a.send(buf, 2)
	must(b.Recv(bounded(t), b.peer, 2, got))(t)
	check(t, a.next().Err)
	wantBytes(t, got, buf)
}

func (n *node) registrations() int { return n.device.Counts().Calls["Register"] }

func TestModelPoolIsPinnedOnce(t *testing.T) {
	for _, allocated := range []bool{false, true} {
		t.Run(fmt.Sprint("allocated=", allocated), func(t *testing.T) {
			eachPool(t, func(t *testing.T, a, b *node, rights weft.Flags) {
				at := b.register(make([]byte, long), readWrite).Remote()
				usePool(a, b, at, make([]byte, long)) // so that the connection has all of its own buffers
				locked := a.device.Counts().Locked
				var pool *weft.Region
				if a.provider.Install(); allocated {
					pool = closing(t, must(a.Domain().AllocRegion(2*long, rights))(t))
				} else {
					pool = a.register(make([]byte, 2*long), rights)
				}
				usePool(a, b, at, pool.Bytes()[:long])
				before, moved := a.registrations(), a.Stats().DeviceBytes
				for _, buf := range [][]byte{pool.Bytes()[long:], pool.Bytes()[77:][:2*eager]} {
					usePool(a, b, at, buf)
					moved += 3 * uint64(len(buf))
				}
				wantEqual(t, "further registrations", a.registrations()-before, 0)
				wantEqual(t, "bytes moved by the device", a.Stats().DeviceBytes, moved)
				usePool(a, b, at, make([]byte, long))
				wantEqual(t, "a buffer outside is registered", a.registrations() > before, true)
				check(t, pool.Close())
				wantEqual(t, "locked bytes once it is closed", a.device.Counts().Locked, locked)
			})
		})
	}
}

func TestModelBufferThatOverhangsAPoolHasItsOwnPin(t *testing.T) {
	a, b := pair(t, setup{}, setup{})
	mem, at := make([]byte, long), b.register(make([]byte, long), readWrite).Remote()
	a.register(mem[1:long-1], 0)
	for _, buf := range [][]byte{mem[1 : long-1], mem[1:], mem[:long-1]} {
		usePool(a, b, at, buf)
	}
	wantIntact(a, b)
}

func TestModelPoolIsOutOfReachUntilItsKeyIsNamed(t *testing.T) {
	eachPool(t, func(t *testing.T, a, b *node, rights weft.Flags) {
		mem, at := make([]byte, 2*eager), b.register(make([]byte, long), readWrite).Remote()
		pool := a.register(mem, rights)
		reserved, _ := a.spy.place(mem)
		usePool(a, b, at, mem)
		key, _ := a.spy.place(mem)
		wantEqual(t, "the latest key that allows remote reads", key, reserved)
		got, before := make([]byte, len(mem)), b.Stats().DeviceBytes
		if err := b.Read(bounded(t), b.peer, pool.Remote(), 0, got); rights == 0 {
			wantError(t, err, weft.ErrAccess)
		} else {
			check(t, err)
			wantBytes(t, got, noise(len(mem)))
			wantEqual(t, "bytes read by the peer's device", b.Stats().DeviceBytes-before, uint64(len(mem)))
		}
		usePool(a, b, at, mem)
		wantIntact(a, b)
	})
}

// The race detector, and the model's check of keys, see a device that uses a pin or a buffer too late.
func TestModelPooledTransferOutlivesItsRegionOrIsCanceled(t *testing.T) {
	const size = 3 << 20 // more than is posted at a time
	data := noise(size)
	for _, way := range []string{"close", "cancel"} {
		for _, verb := range []string{"write", "read", "receive"} {
			t.Run(way+"/"+verb, func(t *testing.T) {
				a, b := pair(t, setup{}, setup{})
				buf, far := make([]byte, size), make([]byte, size)
				pool, at := a.register(buf, 0), b.register(far, readWrite).Remote()
				usePool(a, b, at, buf)
				op := &weft.Op{Peer: a.peer, Buf: buf, Context: 1}
				switch verb {
				case "write":
					clear(far)
					a.hold()
					check(t, a.PostWrite(op, at))
				case "read":
					clear(buf)
					a.hold()
					check(t, a.PostRead(op, at))
				default:
					clear(buf)
					b.send(data, 1)
					eventually(t, "it is on offer", func() bool { return a.Stats().Unexpected == 1 })
					a.hold()
					a.recv(buf, 1)
				}
				canceled := way == "cancel" && a.Cancel(1) == nil
				if way == "close" {
					check(t, pool.Close())
				}
				if err := a.next().Err; canceled {
					wantError(t, err, weft.ErrCanceled)
				} else {
					check(t, err)
					pass(a, b, 0)
					wantEqual(t, "both ends have the data", string(buf) == string(data) && string(far) == string(data), true)
				}
				if clear(buf); verb == "receive" {
					check(t, b.next().Err)
				}
				wantIntact(a, b)
				wantBytes(t, buf, make([]byte, size))
			})
		}
	}
}

// On a real device this is what shows that windows are bound as its driver wants.
func TestSendsFromAPoolUseWindows(t *testing.T) {
	eachPool(t, func(t *testing.T, a, b *node, rights weft.Flags) {
		mem := noise(4 * eager)
		a.register(mem, rights)
		before := a.spy.windows.Load()
		for i := range 50 {
			sendFrom(a, b, mem[i:][:2*eager])
		}
		wantEqual(t, "windows", a.spy.windows.Load()-before, 50)
		wantIntact(a, b)
	})
}

func TestModelSendFromAPoolOutlivesItsRegionOrIsCanceled(t *testing.T) {
	for _, way := range []string{"close", "cancel", "cancel before the bind", "close the endpoint"} {
		t.Run(way, func(t *testing.T) {
			eachPool(t, func(t *testing.T, a, b *node, rights weft.Flags) {
				mem := noise(long)
				pool := a.register(mem, rights)
				if rights != 0 {
					check(t, b.Read(bounded(t), b.peer, pool.Remote(), 0, make([]byte, 8)))
				}
				if way == "cancel before the bind" {
					a.hold()
				}
				if a.send(mem, 1); way != "cancel before the bind" {
					eventually(t, "it is on offer", func() bool { return b.Stats().Unexpected == 1 })
				}
				switch way {
				case "close":
					check(t, pool.Close())
					got := make([]byte, long)
					must(b.Recv(bounded(t), b.peer, 1, got))(t)
					check(t, a.next().Err)
					wantBytes(t, got, mem)
				case "close the endpoint":
					check(t, a.Close())
					return
				default:
					check(t, a.Cancel(1))
					wantError(t, a.next().Err, weft.ErrCanceled)
				}
				wantEqual(t, "windows left", a.device.Counts().Live["Window"], 0)
				wantIntact(a, b)
			})
		})
	}
}

func TestModelWithoutWindowsASendPinsForItself(t *testing.T) {
	a, b := pair(t, setup{device: model.Options{NoWindows: true}}, setup{})
	mem := noise(long)
	a.register(mem, 0)
	sendFrom(a, b, mem)
	wantEqual(t, "bytes read by the peer's device", b.Stats().DeviceBytes, long)
}

func TestModelSendFromARegionLeavesLockedMemoryToOthers(t *testing.T) {
	for _, test := range []struct {
		noWindows bool
		size      int
		rights    weft.Flags
	}{{true, 7 << 20, 0}, {false, 5 << 19, readWrite}} {
		a, b := pair(t, setup{device: model.Options{NoWindows: test.noWindows, LockLimit: 16 << 20}}, setup{})
		mem := noise(test.size)
		if r := a.register(mem, test.rights); test.rights != 0 {
			check(t, b.Read(bounded(t), b.peer, r.Remote(), 0, make([]byte, 8)))
		}
		sendFrom(a, b, mem[:2<<20])
		sendFrom(a, b, noise(5<<20))
		wantEqual(t, "failures to pin", a.Stats().PinFailures, 0)
	}
}
