package suite

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
)

// wantRefusal checks that the access of context 1 fails without effect, and names the peer.
func (n *node) wantRefusal(t testing.TB, code weft.Errno) {
	t.Helper()
	err := n.next(t, 1).Err
	wantFailure(t, err, code, false)
	wantMention(t, err, code, must(n.PeerAddr(n.peer))(t).String())
}

func TestRefusedAccessChangesNothingAndKeepsTheConnection(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		mem, buf := payload(1, size), payload(2, size)
		good, half := b.expose(t, mem), size/2
		// This ends if the connection does.
		a.recv(t, weft.Op{Peer: a.peer, Context: 2})
		for denied, post := range map[weft.Flags]func(*weft.Op, ...weft.RemoteRegion) error{weft.RemoteWrite: a.PostWrite, weft.RemoteRead: a.PostRead} {
			for _, test := range []struct {
				bad  weft.RemoteRegion
				want weft.Errno
			}{
				{weft.RemoteRegion{Key: good.Key + 1}, weft.ErrNoKey},
				{good.Slice(half+1, 0), weft.ErrRange},
				{good.Slice(size+1, 0), weft.ErrRange},
				{good.Slice(-1, 0), weft.ErrRange},
				{good.Slice(-half, 0), weft.ErrRange},
				{good.Slice(math.MaxInt, 0), weft.ErrRange},
				{b.register(t, mem, readWrite&^denied, nil).Remote(), weft.ErrAccess},
				{b.register(t, mem, 0, nil).Remote(), weft.ErrAccess},
			} {
				for _, segments := range [][]weft.RemoteRegion{{test.bad.Slice(0, size)}, {good.Slice(0, half), test.bad.Slice(0, half)}} {
					check(t, post(&weft.Op{Peer: a.peer, Buf: buf, Context: 1, Flags: weft.Silent}, segments...))
					a.wantRefusal(t, test.want)
				}
			}
		}
		b.wantMemory(t, mem, payload(1, size))
		wantBytes(t, buf, payload(2, size))
		b.wantQuiet(t)
		b.send(t, weft.Op{})
		check(t, a.next(t, 2).Err)
	})
}

func TestRefusedAtomicChangesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		mem, ones, old := weft.Bytes(make([]uint64, 4)), []uint64{1, 1}, []uint64{9, 9}
		good := b.expose(t, mem)
		readOnly, writeOnly := b.register(t, mem, weft.RemoteRead, nil).Remote(), b.register(t, mem, weft.RemoteWrite, nil).Remote()
		add, fetch := weft.NewUpdate(weft.AtomicSum, ones, nil, nil), weft.NewUpdate(weft.AtomicSum, ones, nil, old)
		for _, test := range []struct {
			update weft.Update
			second weft.RemoteRegion
			want   weft.Errno
		}{
			{add, weft.RemoteRegion{Key: good.Key + 1}, weft.ErrNoKey},
			{fetch, good.Slice(32, 0), weft.ErrRange},
			{add, good.Slice(12, 0), weft.ErrInvalid},
			{add, readOnly, weft.ErrAccess},
			{fetch, readOnly, weft.ErrAccess},
			{fetch, writeOnly, weft.ErrAccess},
			{weft.NewUpdate(weft.AtomicBOr, []float64{1, 1}, nil, nil), good, weft.ErrNotSupported},
			{weft.Update{Op: weft.AtomicSum, Type: 256, Operand: weft.Bytes(ones)}, good, weft.ErrNotSupported},
			{weft.Update{Op: 256, Type: weft.Uint64, Operand: weft.Bytes(ones)}, good, weft.ErrNotSupported},
			{weft.NewUpdate(weft.AtomicSum, []complex128{1}, nil, nil), good, weft.ErrInvalid}, // split in two
		} {
			check(t, a.PostAtomic(&weft.Op{Peer: a.peer, Context: 1}, test.update, good.Slice(0, 8), test.second.Slice(0, 8)))
			a.wantRefusal(t, test.want)
		}
		b.wantMemory(t, mem, make([]byte, 32))
		wantEqual(t, "old values", [2]uint64(old), [2]uint64{9, 9})
		check(t, a.Atomic(bounded(t), a.peer, writeOnly, 0, add))
		check(t, a.Atomic(bounded(t), a.peer, readOnly, 0, weft.NewUpdate(weft.AtomicRead, nil, nil, old)))
		wantEqual(t, "values", [2]uint64(old), [2]uint64{1, 1})
	})
}

func TestAccessThatEitherEndLacksFails(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const messages = weft.CapTagged
		for caps, has := range map[weft.Caps][4]bool{ // write, read, atomic, fetch
			messages:                  {},
			messages | weft.CapRMA:    {true, true, false, false},
			messages | weft.CapAtomic: {false, false, true, true},
			messages | weft.CapRMA | weft.CapAtomic | weft.CapRead | weft.CapRemoteRead:   {false, true, false, true},
			messages | weft.CapRMA | weft.CapAtomic | weft.CapWrite | weft.CapRemoteWrite: {true, false, true, false},
		} {
			full, limited := k.pair(t, setup{}, setup{info: weft.Info{Caps: caps}})
			try := func(from, to *node, want weft.Errno) {
				ctx, region, word := bounded(t), to.expose(t, make([]byte, 1)), []byte{1}
				for i, err := range []error{
					from.Write(ctx, from.peer, region, 0, word),
					from.Read(ctx, from.peer, region, 0, word),
					from.Atomic(ctx, from.peer, region, 0, weft.NewUpdate(weft.AtomicSum, word, nil, nil)),
					from.Atomic(ctx, from.peer, region, 0, weft.NewUpdate(weft.AtomicRead, nil, nil, word)),
				} {
					if has[i] {
						check(t, err)
					} else {
						wantFailure(t, err, want, false)
					}
				}
				flush(t, from, to)
			}
			try(full, limited, weft.ErrNotSupported)
			try(limited, full, weft.ErrNoSys)
			wantEqual(t, "there is a limit for atomics", limited.AtomicLimit(weft.AtomicSum, weft.Int8, false) > 0, has[2])
		}
	})
}

func TestSenselessAccessIsInvalid(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		buf := make([]byte, 8)
		region, op := b.expose(t, make([]byte, 8)), &weft.Op{Peer: a.peer, Buf: buf}
		for name, err := range map[string]error{
			"no segment":         a.PostWrite(op),
			"too many segments":  a.PostWrite(op, slices.Repeat([]weft.RemoteRegion{region.Slice(0, 1)}, 8)...),
			"unequal lengths":    a.PostRead(op, region.Slice(0, 7)),
			"negative length":    a.PostWrite(op, region.Slice(0, 9), region.Slice(0, -1)),
			"tag":                a.PostWrite(&weft.Op{Peer: a.peer, Buf: buf, Tag: 1}, region),
			"injected read":      a.PostRead(&weft.Op{Peer: a.peer, Buf: buf, Flags: weft.Inject}, region),
			"atomic's buffer":    a.PostAtomic(op, weft.NewUpdate(weft.AtomicSum, buf, nil, nil), region),
			"nothing to compare": a.PostAtomic(&weft.Op{Peer: a.peer}, weft.NewUpdate(weft.AtomicCSwap, buf, nil, buf), region),
			"unequal vectors":    a.Atomic(bounded(t), a.peer, region, 0, weft.NewUpdate(weft.AtomicSum, buf, nil, buf[:4])),
		} {
			if !errors.Is(err, weft.ErrInvalid) {
				t.Errorf("%s: got error %v", name, err)
			}
		}
		a.wantQuiet(t)
	})
}

func TestFetchingAtomicNeedsTheEndpointsRightToWrite(t *testing.T) {
	readOnly := setup{info: weft.Info{Caps: weft.CapMsg | weft.CapAtomic | weft.CapRemoteRead}}
	a, b := kind{fabrics[0], weft.RDM}.pair(t, setup{}, readOnly)
	word, old := []uint64{1}, []uint64{0}
	region := closing(t, must(b.domain.Register(weft.Bytes(word), weft.RemoteRead|weft.RemoteWrite, nil))(t)).Remote()
	wantError(t, a.Atomic(bounded(t), a.peer, region, 0, weft.NewUpdate(weft.AtomicSum, []uint64{1}, nil, old)), weft.ErrNotSupported)
	check(t, a.Atomic(bounded(t), a.peer, region, 0, weft.NewUpdate(weft.AtomicRead, nil, nil, old)))
	if old[0] != 1 {
		t.Errorf("the word is %d, want 1", old[0])
	}
}
