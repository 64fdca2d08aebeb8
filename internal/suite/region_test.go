package suite

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestRegionAddressingAndDescriptors(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		for _, opts := range []weft.RegionOptions{{}, {Virtual: true}, {HasKey: true}, {HasKey: true, Key: math.MaxUint64, Virtual: true}} {
			mem := make([]byte, 8)
			sent := b.register(t, mem, readWrite, &opts).Remote()
			wantEqual(t, "the address is virtual", sent.Addr != 0, opts.Virtual)
			wantEqual(t, "the key is the one asked for", sent.Key == opts.Key, opts.HasKey)

			var fromText, fromBytes weft.RemoteRegion
			check(t, fromText.UnmarshalText(must(sent.MarshalText())(t)))
			check(t, b.Send(bounded(t), b.peer, 0, must(sent.MarshalBinary())(t)))
			check(t, fromBytes.UnmarshalBinary(must(a.Recv(bounded(t), a.peer, 0, make([]byte, 64)))(t).Buf))
			wantEqual(t, "from text", fromText, sent)
			check(t, a.Write(bounded(t), a.peer, fromBytes.Slice(2, 6), 1, []byte("abc")))
			b.wantMemory(t, mem, []byte("\x00\x00\x00abc\x00\x00"))
			if opts.Virtual {
				wantError(t, a.Read(bounded(t), a.peer, weft.RemoteRegion{Key: sent.Key}, 0, make([]byte, 1)), weft.ErrRange)
			}
		}
	})
}

func TestKeyIsTakenUntilItsRegionCloses(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		opts, got := &weft.RegionOptions{Key: 7, HasKey: true}, make([]byte, 3)
		for _, text := range []string{"old", "new"} {
			r := b.register(t, []byte(text), weft.RemoteRead, opts)
			wantError(t, errorOf(b.domain.Register(got, readWrite, opts)), weft.ErrNoKey)
			check(t, a.Read(bounded(t), a.peer, r.Remote(), 0, got))
			wantEqual(t, "read", string(got), text)
			check(t, r.Close())
			wantError(t, r.Close(), weft.ErrBadState)
			wantFailure(t, a.Read(bounded(t), a.peer, r.Remote(), 0, got), weft.ErrNoKey, false)
		}
	})
}

func TestRegionKeepsItsDomainAndCounterOpen(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		d := must(weft.OpenDomain(k.info(t, setup{})))(t)
		wantError(t, errorOf(d.Register(nil, weft.Send, nil)), weft.ErrInvalid)
		c := must(d.NewCounter())(t)
		counted, plain := must(d.Register(nil, readWrite, nil))(t), must(d.Register(nil, readWrite, nil))(t)
		wantError(t, counted.BindCounter(k.open(t, setup{}).counter(t)), weft.ErrInvalid)
		check(t, counted.BindCounter(c))
		wantError(t, counted.BindCounter(c), weft.ErrInvalid)
		wantError(t, c.Close(), weft.ErrBusy)
		check(t, errors.Join(counted.Close(), c.Close()))
		wantError(t, plain.BindCounter(c), weft.ErrBadState)
		wantError(t, d.Close(), weft.ErrBusy)
		check(t, errors.Join(plain.Close(), d.Close()))
		wantError(t, errorOf(d.Register(nil, readWrite, nil)), weft.ErrBadState)
	})
}

func TestRegionsCloseUnderTrafficOfEveryProtocol(t *testing.T) {
	const rounds = 20
	sizes := []int{small, 20 << 10, 200 << 10, large}
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		data, mem, got := bytes.Repeat([]byte{1}, large), make([]byte, large), make([]byte, 4*large)
		for round := range rounds {
			size := sizes[round%len(sizes)]
			clear(mem)
			region := b.register(t, mem, readWrite, nil)
			remote := region.Remote().Slice(0, size)
			for i := range 4 {
				check(t, a.PostWrite(&weft.Op{Peer: a.peer, Buf: data[:size]}, remote))
				check(t, a.PostRead(&weft.Op{Peer: a.peer, Buf: got[i*large:][:size]}, remote))
			}
			before := round % 5
			ended := a.reap(t, before)
			check(t, region.Close())
			for i := range size {
				mem[i] = 2
			}
			for _, c := range append(ended, a.reap(t, 8-before)...) {
				if c.Err != nil && !errors.Is(c.Err, weft.ErrNoKey) {
					wantFailure(t, c.Err, weft.ErrConnAborted, true)
				}
			}
			wantEqual(t, "bytes left alone", bytes.Count(mem, []byte{2}), size)
			wantEqual(t, "the first byte read after Close", bytes.IndexByte(got, 2), -1)
		}
		a.wantQuiet(t)
	})
}
