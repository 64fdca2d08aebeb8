//go:build !portable

package shm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/ring"
)

// An end is one side of a segment, with no socket, that records its events.
type end struct {
	transport.Handler
	*conn
	got      []byte
	writable bool
	err      error
}

func (e *end) Receive(b []byte) { e.got = append(e.got, b...) }
func (e *end) Writable()        { e.writable = true }
func (e *end) Closed(err error) { e.err = err }

// newEnds maps a new segment twice, and returns its descriptor as well.
func newEnds(t *testing.T) (a, b *end, fd int) {
	t.Helper()
	fd, first, err := sys.NewShared(segmentSize, true)
	expect.OK(t, err)
	t.Cleanup(func() { sys.Close(fd) })
	var ends [2]end
	for side, mem := range [][]byte{first, expect.Value(sys.MapShared(fd, unix.PROT_READ|unix.PROT_WRITE))(t)} {
		t.Cleanup(func() { sys.Unmap(mem) })
		e := &ends[side]
		e.conn = newConn(&Transport{loop: new(loop.Loop)}, -1)
		e.h = e
		e.start(mem, side)
	}
	return &ends[0], &ends[1], fd
}

// age makes a ring look as if its counters had come to just short of overflow.
func age(w *writer, r *reader) {
	const passed = math.MaxUint32 - 64*line + 1
	w.shared.ringTaken.Store(passed)
	w.shared.bulkTaken.Store(passed)
	w.Total, w.bulk.total = passed, passed
	r.Total, r.reported, r.bulk.total, r.bulk.taken = passed, passed, passed, passed
	w.refresh()
}

// stream sends size seeded bytes in writes of at most longest. The reader runs
// only now and then, so that the ring is often full.
func stream(t *testing.T, from, to *end, size, longest int) (stalls int) {
	t.Helper()
	source := rand.NewChaCha8([32]byte{byte(longest)})
	want, random := make([]byte, size), rand.New(source)
	_, _ = source.Read(want)
	to.got = nil
	for at := 0; at < size; {
		// Lengths spread over every order of magnitude, and so over every place.
		b := want[at:min(size, at+1+random.IntN(1+(longest-1)>>random.IntN(12)))]
		split := random.IntN(min(len(b), 120) + 1)
		n := from.Write(b[:split], b[split:])
		if at += n; n < len(b) {
			stalls++
			from.writable = false
			to.poll()
			if from.poll(); !from.writable {
				t.Fatalf("stuck after %d bytes: %v", at, to.err)
			}
		} else if random.IntN(200) == 0 {
			to.poll()
		}
	}
	if to.poll(); to.err != nil || !bytes.Equal(to.got, want) {
		t.Fatalf("the %d bytes read are not the %d written: %v", len(to.got), size, to.err)
	}
	return stalls
}

func TestStreamAcrossOverflow(t *testing.T) {
	for name, test := range map[string]struct{ size, longest, bulkUsers int }{
		"one line":           {64 << 10, 56, 0},
		"several":            {1 << 20, ringPiece, 0},
		"mixed":              {6 << 20, 200 << 10, 0},
		"bulk areas used up": {1 << 20, 200 << 10, maxBulk},
	} {
		t.Run(name, func(t *testing.T) {
			a, b, _ := newEnds(t)
			for from, to := range map[*end]*end{a: b, b: a} {
				from.t.bulkUsers = test.bulkUsers
				age(&from.w, &to.r)
				before := [2]uint32{from.w.Total, from.w.bulk.total}
				if stream(t, from, to, test.size, test.longest) == 0 {
					t.Error("the ring was never full")
				}
				after := [2]uint32{from.w.Total, from.w.bulk.total}
				for place, used := range [2]bool{true, test.longest > ringPiece && test.bulkUsers == 0} {
					if wrapped := after[place] < before[place]; wrapped != used {
						t.Errorf("the counter of place %d went from %#x to %#x", place, before[place], after[place])
					}
				}
			}
		})
	}
}

func TestSmallTrafficTouchesLittle(t *testing.T) {
	a, b, fd := newEnds(t)
	stream(t, a, b, 1<<20, ringPiece)
	stream(t, b, a, 1<<20, ringPiece)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		t.Fatal(err)
	}
	testenv.Need(t, os.Getpagesize() <= 32<<10 && stat.Blksize <= 32<<10, "needs shared memory in pages of at most 32 KiB")
	if used := stat.Blocks * 512; used == 0 || used > 32<<10 {
		t.Errorf("the segment takes %d bytes, want at most 32 KiB", used)
	}
}

func TestCorruptLabelEndsConnection(t *testing.T) {
	for _, label := range []uint32{ring.MaxLen + 1, inBulk - 1, inBulk + bulkPiece + 1, math.MaxUint32} {
		a, b, _ := newEnds(t)
		a.w.Publish(0, label)
		if b.poll(); !errors.Is(b.err, errno.Protocol) || len(b.got) > 0 {
			t.Errorf("label %#x: got %d bytes and %v", label, len(b.got), b.err)
		}
	}
}

// Every word of the payload is what a header would be on the next lap.
func TestOldPayloadNeverPassesForAHeader(t *testing.T) {
	a, b, _ := newEnds(t)
	forged := bytes.Repeat(binary.NativeEndian.AppendUint64(nil, 3<<32|1), ringPiece/8)
	for a.w.Total < ring.Lap {
		a.Write(nil, forged)
		if b.poll(); !bytes.Equal(b.got, forged) {
			t.Fatal("a payload was changed before it was read")
		}
		b.got = nil
	}
	for i := range ring.Lap / line {
		a.Write(nil, []byte{byte(i)})
		if b.poll(); len(b.got) != i+1 || b.got[i] != byte(i) {
			t.Fatalf("after %d records the reader has %v", i+1, b.got)
		}
	}
}

// poll has the transport's Poll find all that there is. The first may take just one record.
func (c *conn) poll() {
	for range ring.Size / line {
		if c.t.passes = 0; !c.t.Poll() { // there is no loop to poll
			return
		}
	}
}
