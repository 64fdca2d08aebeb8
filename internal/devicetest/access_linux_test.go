//go:build !portable

package devicetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/rdma/model"
)

func TestAccessesAreMadeByTheDevice(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *node) {
		var moved uint64
		for _, size := range []int{8, 5000, eager, long} {
			left, right, data, back := make([]byte, size), make([]byte, size), noise(size), make([]byte, size)
			l, r := b.register(left, readWrite), b.register(right, readWrite)
			cut := size / 3
			segments := []weft.RemoteRegion{r.Remote().Slice(1, cut), l.Remote().Slice(0, 0), l.Remote().Slice(cut, size-cut)}
			check(t, a.WriteOp(bounded(t), &weft.Op{Peer: a.peer, Bufs: scatter(data)}, segments...))
			pass(a, b, 0)
			wantBytes(t, slices.Concat(right[1:][:cut], left[cut:]), data)
			check(t, a.ReadOp(bounded(t), &weft.Op{Peer: a.peer, Bufs: scatter(back)}, segments...))
			wantBytes(t, back, data)
			check(t, errors.Join(l.Close(), r.Close()))
			moved += uint64(size)
			wantEqual(t, "bytes moved by the device", a.Stats().DeviceBytes, 2*moved)
		}
		if a.device != nil {
			c := a.device.Counts()
			wantEqual(t, "bytes read and written", [2]uint64{c.Read, c.Written}, [2]uint64{moved, moved})
		}
	})
}

func TestBadAccessFailsAlone(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *node) {
		good := b.register(make([]byte, eager), readWrite).Remote()
		closed := b.register(make([]byte, eager), readWrite)
		check(t, a.Write(bounded(t), a.peer, closed.Remote(), 0, noise(8)))
		check(t, closed.Close())
		for _, test := range []struct {
			at   weft.RemoteRegion
			want error
		}{
			{weft.RemoteRegion{Key: good.Key + 1, Len: eager}, weft.ErrNoKey},
			{closed.Remote(), weft.ErrNoKey},
			{good.Slice(1, eager), weft.ErrRange},
			{good.Slice(-1, eager), weft.ErrRange},
			{b.register(make([]byte, eager), weft.RemoteRead).Remote(), weft.ErrAccess},
		} {
			check(t, a.PostWrite(&weft.Op{Peer: a.peer, Buf: noise(eager)}, good))
			wantError(t, a.Write(bounded(t), a.peer, test.at, 0, noise(eager)), test.want)
			check(t, a.next().Err)
		}
		writeOnly := b.register(make([]byte, 8), weft.RemoteWrite).Remote()
		wantError(t, a.Read(bounded(t), a.peer, writeOnly, 0, make([]byte, 8)), weft.ErrAccess)
		wantIntact(a, b)
	})
}

func TestWriteWithDataIsReported(t *testing.T) {
	a, b := pair(t, setup{}, setup{})
	for _, size := range []int{8, long} {
		mem := make([]byte, size)
		at := b.register(mem, readWrite).Remote()
		check(t, a.WriteOp(bounded(t), &weft.Op{Peer: a.peer, Buf: noise(size), Data: 1 << 40, Flags: weft.RemoteData}, at))
		wantEqual(t, "data", b.next().Data, 1<<40)
		wantBytes(t, mem, noise(size))
	}
	wantEqual(t, "bytes that the target's device has read", b.Stats().DeviceBytes, long)
}

func TestCountedAccessesAreCounted(t *testing.T) {
	var reads *weft.Counter
	a, b := pair(t, setup{}, setup{prepare: func(n *node) {
		reads = closing(t, must(n.Domain().NewCounter())(t))
		check(t, n.BindCounter(reads, weft.RemoteRead))
	}})
	writes := closing(t, must(b.Domain().NewCounter())(t))
	r, buf := b.register(make([]byte, 8), readWrite), make([]byte, 8)
	for i := range 3 {
		if i == 1 {
			check(t, r.BindCounter(writes))
		}
		check(t, errors.Join(a.Write(bounded(t), a.peer, r.Remote(), 0, buf), a.Read(bounded(t), a.peer, r.Remote(), 0, buf)))
	}
	check(t, reads.Wait(bounded(t), 3))
	wantEqual(t, "writes since the binding", writes.Value(), 2)
	wantEqual(t, "bytes moved by the device", a.Stats().DeviceBytes, 8)
}

func TestModelAtomicsAreNativeOnlyWhereTheyMix(t *testing.T) {
	for _, level := range []rdma.Atomicity{rdma.NoAtomics, rdma.GlobalAtomics - 1, rdma.GlobalAtomics} {
		t.Run(fmt.Sprint(level), func(t *testing.T) {
			a, b := pair(t, setup{device: model.Options{Atomics: rdma.GlobalAtomics}}, setup{device: model.Options{Atomics: level}})
			at := b.register(weft.Bytes(make([]uint64, 1)), readWrite).Remote()
			var (
				value     uint64
				got, want [200]uint64
			)
			random := rand.New(rand.NewPCG(1, 2))
			for i := range got {
				operand := random.Uint64()
				u := weft.Update{Op: weft.AtomicSum, Type: weft.Uint64, Operand: weft.Bytes([]uint64{operand}), Old: weft.Bytes(got[i : i+1])}
				switch want[i] = value; {
				case i%7 == 6: // which no device has
					u.Op, value = weft.AtomicBXor, value^operand
				case i%3 == 2:
					u.Op, u.Compare, value = weft.AtomicCSwap, weft.Bytes([]uint64{value}), operand
				default:
					value += operand
				}
				check(t, a.PostAtomic(&weft.Op{Peer: a.peer}, u, at))
				for a.Stats().PostedSends > 0 && i%20 == 19 {
					check(t, a.next().Err)
				}
			}
			wantEqual(t, "old values", got, want)
			wantEqual(t, "the device has done some", a.device.Counts().Atomics > 0, level == rdma.GlobalAtomics)
		})
	}
}

func TestRegionOverTheLockLimit(t *testing.T) {
	s, mem := setup{device: model.Options{LockLimit: stockLimit}}, make([]byte, 2*stockLimit)
	t.Run("verbs", func(t *testing.T) {
		_, err := newWorld(t).open(s).Domain().Register(mem, readWrite, nil)
		if wantError(t, err, weft.ErrNoMemory); !strings.Contains(err.Error(), "8192 KiB (RLIMIT_MEMLOCK") {
			t.Errorf("%q does not name the limit", err)
		}
	})
	t.Run("auto", func(t *testing.T) {
		s.provider = "auto"
		a, b := pair(t, s, s)
		at, back := b.register(mem, readWrite).Remote(), make([]byte, eager)
		check(t, errors.Join(a.Write(bounded(t), a.peer, at, stockLimit, noise(eager)), a.Read(bounded(t), a.peer, at, stockLimit, back)))
		wantBytes(t, back, noise(eager))
		wantEqual(t, "failures to pin", b.Stats().PinFailures, 1)
		wantEqual(t, "bytes moved by the device", a.Stats().DeviceBytes, 0)
	})
}

func TestModelDeviceServesMoreRegionsThanAreRemembered(t *testing.T) {
	a, b := pair(t, setup{}, setup{})
	const count = 4200
	mem, ctx := make([]byte, count), bounded(t)
	blocks := make([]weft.Block, count)
	for i := range blocks {
		blocks[i] = weft.Block{Buf: []byte{byte(i)}, Region: b.register(mem[i:i+1], readWrite).Remote()}
	}
	check(t, a.WriteBlocks(ctx, a.peer, blocks))
	wantEqual(t, "bytes moved by the device", a.Stats().DeviceBytes, count)
}
