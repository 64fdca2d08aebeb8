//go:build !portable

package shm

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/arena"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
)

// lendingEnds returns ends with a socket between them. The reader does not
// know the owner's pid, so it can read only what it has mapped.
func lendingEnds(t *testing.T) (owner, reader *end) {
	t.Helper()
	owner, reader, _ = newEnds(t)
	sockets, l := socketPair(t), expect.Value(loop.New(nil))(t)
	t.Cleanup(l.Close)
	for i, e := range []*end{owner, reader} {
		e.watch.FD, e.t.loop, e.ownUser = sockets[i], l, true
		t.Cleanup(e.dropBlocks)
	}
	return owner, reader
}

func newBlock(t *testing.T, text string) *arena.Block {
	t.Helper()
	b := expect.Value(arena.New(len(text), false))(t)
	t.Cleanup(func() { _ = b.Free() })
	copy(b.Mem, text)
	return b
}

func (e *end) export(t *testing.T, b []byte) transport.Place {
	t.Helper()
	place, _, err := e.Export(b)
	if err != nil {
		t.Fatal("nothing is lent")
	}
	return place
}

// wantRead pulls four bytes, and wants them or, if want is empty, a refusal that leaves none of them.
func (e *end) wantRead(t *testing.T, place transport.Place, offset int, want string) {
	t.Helper()
	var got, wanted [4]byte
	copy(wanted[:], want)
	place.Addr += uint64(offset)
	if ok := e.Read(got[:], place); ok != (want != "") || got != wanted {
		t.Fatalf("pulled %q, %t; want %q", got, ok, want)
	}
}

func TestRevokeVoidsEarlierExports(t *testing.T) {
	check := func(t *testing.T, owner, reader *end, mem []byte) {
		t.Helper()
		place := owner.export(t, mem[2:])
		reader.wantRead(t, place, 4, "6789")
		reader.Revoke() // which concerns the other direction
		reader.wantRead(t, place, 0, "2345")
		owner.Revoke()
		reader.wantRead(t, place, 0, "")
		reader.wantRead(t, owner.export(t, mem), 0, "0123")
	}
	t.Run("mapped", func(t *testing.T) {
		owner, reader := lendingEnds(t)
		check(t, owner, reader, newBlock(t, "0123456789").Mem)
	})
	t.Run("by system call", func(t *testing.T) {
		owner, reader := lendingEnds(t)
		reader.pid, owner.got = os.Getpid(), []byte("0123456789") // on the heap, where it does not move
		_, err := sys.ReadProcess(reader.pid, make([]byte, 1), sys.Address(&owner.got[0]), sys.Address(&owner.mark))
		testenv.Need(t, err == 0, "needs process_vm_readv")
		check(t, owner, reader, owner.got)
	})
}

func TestExportMustLieInItsBlock(t *testing.T) {
	owner, reader := lendingEnds(t)
	place := owner.export(t, newBlock(t, "0123456789").Mem)
	reader.wantRead(t, place, 6, "6789")
	for _, offset := range []int{-1, 7, 10, 1 << 30} {
		reader.wantRead(t, place, offset, "")
	}
	place.Block++
	reader.wantRead(t, place, 0, "")
}

func TestFreedBlockIsUnmapped(t *testing.T) {
	owner, reader := lendingEnds(t)
	b := newBlock(t, "0123")
	place := owner.export(t, b.Mem)
	reader.wantRead(t, place, 0, "0123")
	expect.OK(t, b.Free())
	owner.t.loop.Poll()
	if reader.ready(loop.Readable); len(reader.theirs)+len(owner.ours) > 0 {
		t.Errorf("%d blocks are still mapped, and %d still count as passed", len(reader.theirs), len(owner.ours))
	}
	reader.wantRead(t, place, 0, "")
}

// The bytes are those of docs/wire.md.
func TestBlockIsPassedAndRetractedOnce(t *testing.T) {
	owner, reader := lendingEnds(t)
	b := newBlock(t, "0123")
	owner.export(t, b.Mem)
	owner.export(t, b.Mem[1:])
	expect.OK(t, b.Free())
	owner.t.loop.Poll()
	packet := make([]byte, 64)
	for _, kind := range []byte{1, 2} {
		want := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64([]byte{kind}, b.ID), b.Base)
		n, fd, err := sys.RecvFD(reader.watch.FD, packet)
		if sys.Close(fd); err != 0 || !bytes.Equal(packet[:n], want) || (fd >= 0) != (kind == 1) {
			t.Fatalf("got %x with descriptor %d, error %d; want %x", packet[:max(n, 0)], fd, err, want)
		}
	}
	_, _, err := sys.RecvFD(reader.watch.FD, packet)
	expect.Error(t, err, unix.EAGAIN)
}
