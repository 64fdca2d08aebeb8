package arena

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A sharer records the blocks that it is told of.
type sharer struct{ freed []*Block }

func (s *sharer) Freed(b *Block) { s.freed = append(s.freed, b) }

// passed returns the descriptor that a peer would get of b.
func passed(t *testing.T, b *Block, s Sharer) (fd int) {
	t.Helper()
	if !b.Share(s, func(own int) (err error) { fd, err = unix.Dup(own); return err }) {
		t.Fatal("the block cannot be shared")
	}
	t.Cleanup(func() { sys.Close(fd) })
	return fd
}

func TestPeerCanOnlyRead(t *testing.T) {
	const size = 64 << 10
	b := newBlock(t, size)
	fd := passed(t, b, new(sharer))
	view := expect.Value(sys.MapShared(fd, unix.PROT_READ))(t)
	defer sys.Unmap(view)
	copy(b.Mem, "the owner's")

	_, write := unix.Pwrite(fd, []byte("x"), 0)
	_, mapping := sys.MapShared(fd, unix.PROT_READ|unix.PROT_WRITE)
	_, seal := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE)
	for _, c := range []struct {
		what      string
		err, want error
	}{
		{"write", write, unix.EPERM},
		{"map for writing", mapping, unix.EPERM},
		{"add a seal", seal, unix.EPERM},
		{"make its view writable", unix.Mprotect(view, unix.PROT_READ|unix.PROT_WRITE), unix.EACCES},
		{"punch a hole", unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, size), unix.EPERM},
		{"shrink", unix.Ftruncate(fd, size-1), unix.EPERM},
		{"grow", unix.Ftruncate(fd, size+1), unix.EPERM},
	} {
		t.Run(c.what, func(t *testing.T) { expect.Error(t, c.err, c.want) })
	}

	// The view outlives the block, and shows nothing of the next.
	expect.OK(t, b.Free())
	copy(newBlock(t, size).Mem, "another's")
	if got := string(view[:11]); len(view) != size || got != "the owner's" {
		t.Errorf("the peer sees %d bytes that start %q", len(view), got)
	}
}

func TestFreeTellsThoseWhoHaveTheBlock(t *testing.T) {
	b := newBlock(t, 1)
	var holder, gone, failed, late sharer
	passed(t, b, &holder)
	passed(t, b, &holder)
	passed(t, b, &gone)
	b.Forget(&gone)
	if b.Share(&failed, func(int) error { return unix.EAGAIN }) {
		t.Error("shared though it could not be passed")
	}
	expect.OK(t, b.Free())
	if b.Share(&late, func(int) error { t.Error("a closed descriptor is passed"); return nil }) {
		t.Error("shared after Free")
	}
	if others := slices.Concat(gone.freed, failed.freed, late.freed); !slices.Equal(holder.freed, []*Block{b}) || others != nil {
		t.Errorf("the holder was told %d times and the others %d", len(holder.freed), len(others))
	}
}

func TestFreeGivesBackDescriptorAndMapping(t *testing.T) {
	b := newBlock(t, 1)
	expect.OK(t, b.Free())
	_, err := unix.FcntlInt(uintptr(b.fd), unix.F_GETFD, 0)
	expect.Error(t, err, unix.EBADF)
	// Package unix refuses to unmap what it has unmapped.
	expect.Error(t, unix.Munmap(b.Mem), unix.EINVAL)
}
