//go:build !portable

package shm

import (
	"errors"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport/ring"
	"github.com/weft-fabric/weft/internal/wire"
)

// The figures are those of docs/wire.md. Changing one calls for a new version in the preamble.
func TestLayout(t *testing.T) {
	var (
		seg *segment
		r   *channel
	)
	for _, test := range []struct {
		name      string
		got, want uintptr
	}{
		{"ring taken", unsafe.Offsetof(r.ringTaken), 0},
		{"bulk taken", unsafe.Offsetof(r.bulkTaken), 4},
		{"tally", unsafe.Offsetof(r.tally), 8},
		{"reader asleep", unsafe.Offsetof(r.readerAsleep), 128},
		{"reader polled", unsafe.Offsetof(r.readerPolled), 132},
		{"writer asleep", unsafe.Offsetof(r.writerAsleep), 256},
		{"address of the mark", unsafe.Offsetof(r.markAddr), 264},
		{"mark", unsafe.Offsetof(r.mark), 280},
		{"guards", unsafe.Offsetof(seg.guards), 32768},
		{"guard", unsafe.Offsetof(r.guard), 272},
		{"records", unsafe.Offsetof(r.records), 384},
		{"lap", ring.Lap, 13888},
		{"capacity", ring.Capacity, 11776},
		{"channel size", unsafe.Sizeof(*r), 16384},
		{"channels", unsafe.Offsetof(seg.channels), 0},
		{"bulk areas", unsafe.Offsetof(seg.bulk), 65536},
		{"bulk area size", unsafe.Sizeof(seg.bulk[0]), 524288},
		{"segment size", unsafe.Sizeof(*seg), 1114112},
		{"file size", segmentSize, 1114112},
		{"longest record", ring.MaxLen, 2104},
		{"longest bulk piece", bulkPiece, 32768},
		{"version", uintptr(preamble[7]), wire.Version},
	} {
		if test.got != test.want {
			t.Errorf("%s: %d, want %d", test.name, test.got, test.want)
		}
	}
}

// socketPair returns the two ends of a socket like a connection's.
func socketPair(t *testing.T) [2]int {
	t.Helper()
	fds := expect.Value(unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0))(t)
	for _, fd := range fds {
		t.Cleanup(func() { sys.Close(fd) })
	}
	return fds
}

func TestUnfitSegmentIsRefused(t *testing.T) {
	const seals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL
	for name, test := range map[string]struct {
		size  int64
		seals int
	}{
		"unsealed":   {segmentSize, 0},
		"shrinkable": {segmentSize, seals &^ unix.F_SEAL_SHRINK},
		"short":      {segmentSize - 4096, seals},
		"long":       {segmentSize + 4096, seals},
	} {
		fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { sys.Close(fd) })
		sizeErr := unix.Ftruncate(fd, test.size)
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, test.seals); err != nil || sizeErr != nil {
			t.Fatal(sizeErr, err)
		}
		sockets := socketPair(t)
		expect.OK(t, sys.SendFD(sockets[0], []byte(preamble+name), fd))
		if err := newConn(new(Transport), sockets[1]).receiveSegment(); !errors.Is(err, errno.Protocol) {
			t.Errorf("%s: got %v, want a protocol error", name, err)
		}
	}
}
