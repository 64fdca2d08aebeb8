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

// lendingEnds returns ends with a socket between them. The borrower does not
// know the owner's pid, so it can read only what it has mapped.
func lendingEnds(t *testing.T) (owner, borrower *end) {
	t.Helper()
	owner, borrower, _ = newEnds(t)
	sockets, l := socketPair(t), expect.Value(loop.New(nil))(t)
	t.Cleanup(l.Close)
	for i, e := range []*end{owner, borrower} {
		e.watch.FD, e.t.loop, e.ownUser = sockets[i], l, true
		t.Cleanup(e.dropBlocks)
	}
	return owner, borrower
}

func newBlock(t *testing.T, text string) *arena.Block {
	t.Helper()
	b := expect.Value(arena.New(len(text)))(t)
	t.Cleanup(func() { _ = b.Free() })
	copy(b.Mem, text)
	return b
}

func (e *end) lend(t *testing.T, b []byte) transport.Loan {
	t.Helper()
	loan, ok := e.Lend(b)
	if !ok {
		t.Fatal("nothing is lent")
	}
	return loan
}

// wantPull pulls four bytes, and wants them or, if want is empty, a refusal that leaves none of them.
func (e *end) wantPull(t *testing.T, loan transport.Loan, offset int, want string) {
	t.Helper()
	var got, wanted [4]byte
	copy(wanted[:], want)
	if ok := e.Pull(got[:], loan, offset); ok != (want != "") || got != wanted {
		t.Fatalf("pulled %q, %t; want %q", got, ok, want)
	}
}

func TestRevokeVoidsEarlierLoans(t *testing.T) {
	check := func(t *testing.T, owner, borrower *end, mem []byte) {
		t.Helper()
		loan := owner.lend(t, mem[2:])
		borrower.wantPull(t, loan, 4, "6789")
		borrower.Revoke() // which concerns the other direction
		borrower.wantPull(t, loan, 0, "2345")
		owner.Revoke()
		borrower.wantPull(t, loan, 0, "")
		borrower.wantPull(t, owner.lend(t, mem), 0, "0123")
	}
	t.Run("mapped", func(t *testing.T) {
		owner, borrower := lendingEnds(t)
		check(t, owner, borrower, newBlock(t, "0123456789").Mem)
	})
	t.Run("by system call", func(t *testing.T) {
		owner, borrower := lendingEnds(t)
		borrower.pid, owner.got = os.Getpid(), []byte("0123456789") // on the heap, where it does not move
		_, err := sys.ReadProcess(borrower.pid, make([]byte, 1), sys.Address(&owner.got[0]), sys.Address(&owner.guard))
		testenv.Need(t, err == 0, "needs process_vm_readv")
		check(t, owner, borrower, owner.got)
	})
}

func TestLoanMustLieInItsBlock(t *testing.T) {
	owner, borrower := lendingEnds(t)
	loan := owner.lend(t, newBlock(t, "0123456789").Mem)
	borrower.wantPull(t, loan, 6, "6789")
	for _, offset := range []int{-1, 7, 10, 1 << 30} {
		borrower.wantPull(t, loan, offset, "")
	}
	loan.Block++
	borrower.wantPull(t, loan, 0, "")
}

func TestFreedBlockIsUnmapped(t *testing.T) {
	owner, borrower := lendingEnds(t)
	b := newBlock(t, "0123")
	loan := owner.lend(t, b.Mem)
	borrower.wantPull(t, loan, 0, "0123")
	expect.OK(t, b.Free())
	owner.t.loop.Poll()
	if borrower.ready(loop.Readable); len(borrower.theirs)+len(owner.ours) > 0 {
		t.Errorf("%d blocks are still mapped, and %d still count as passed", len(borrower.theirs), len(owner.ours))
	}
	borrower.wantPull(t, loan, 0, "")
}

// The bytes are those of docs/wire.md.
func TestBlockIsPassedAndRetractedOnce(t *testing.T) {
	owner, borrower := lendingEnds(t)
	b := newBlock(t, "0123")
	owner.lend(t, b.Mem)
	owner.lend(t, b.Mem[1:])
	expect.OK(t, b.Free())
	owner.t.loop.Poll()
	packet := make([]byte, 64)
	for _, kind := range []byte{1, 2} {
		want := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64([]byte{kind}, b.ID), b.Base)
		n, fd, err := sys.RecvFD(borrower.watch.FD, packet)
		if sys.Close(fd); err != 0 || !bytes.Equal(packet[:n], want) || (fd >= 0) != (kind == 1) {
			t.Fatalf("got %x with descriptor %d, error %d; want %x", packet[:max(n, 0)], fd, err, want)
		}
	}
	_, _, err := sys.RecvFD(borrower.watch.FD, packet)
	expect.Error(t, err, unix.EAGAIN)
}
