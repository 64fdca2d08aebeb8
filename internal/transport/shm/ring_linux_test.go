//go:build !portable

package shm

import (
	"bytes"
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
	"github.com/weft-fabric/weft/internal/transport/slots"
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
	const filled, passed = math.MaxUint32 - 200, math.MaxUint32 - 64*line + 1
	for place, taken := range [3]uint32{filled, passed, passed} {
		w.ring.taken[place].Store(taken)
		w.areas[place].total, r.areas[place].total = taken, taken
	}
	for w.Filled = filled - slots.Count; w.Filled != filled; {
		w.Publish(w.Next(), 0)
	}
	r.Taken = filled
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
		"inline":             {64 << 10, slots.Inline, 0},
		"small":              {1 << 20, smallPiece, 0},
		"mixed":              {6 << 20, 200 << 10, 0},
		"bulk areas used up": {1 << 20, 200 << 10, maxBulk},
	} {
		t.Run(name, func(t *testing.T) {
			a, b, _ := newEnds(t)
			for from, to := range map[*end]*end{a: b, b: a} {
				from.t.bulkUsers = test.bulkUsers
				age(&from.w, &to.r)
				before := [3]uint32{from.w.Filled, from.w.areas[inSmall].total, from.w.areas[inBulk].total}
				if stream(t, from, to, test.size, test.longest) == 0 {
					t.Error("the ring was never full")
				}
				after := [3]uint32{from.w.Filled, from.w.areas[inSmall].total, from.w.areas[inBulk].total}
				for place, used := range [3]bool{true, test.longest > slots.Inline, test.longest > smallPiece && test.bulkUsers == 0} {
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
	stream(t, a, b, 1<<20, smallPiece)
	stream(t, b, a, 1<<20, smallPiece)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		t.Fatal(err)
	}
	testenv.Need(t, os.Getpagesize() <= 32<<10 && stat.Blksize <= 32<<10, "needs shared memory in pages of at most 32 KiB")
	if used := stat.Blocks * 512; used == 0 || used > 32<<10 {
		t.Errorf("the segment takes %d bytes, want at most 32 KiB", used)
	}
}

func TestCorruptSlotEndsConnection(t *testing.T) {
	for _, word := range []uint32{slots.Inline + 1, inSmall<<placeShift | (smallPiece + 1), inBulk<<placeShift | (bulkPiece + 1), 3 << placeShift} {
		a, b, _ := newEnds(t)
		a.w.Publish(a.w.Next(), word)
		if b.poll(); !errors.Is(b.err, errno.Protocol) || len(b.got) > 0 {
			t.Errorf("slot word %#x: got %d bytes and %v", word, len(b.got), b.err)
		}
	}
}

// poll is c's share of the transport's Poll.
func (c *conn) poll() {
	if c.read(); c.w.blocked {
		c.unblock()
	}
}
