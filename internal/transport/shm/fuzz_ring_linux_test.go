//go:build !portable

package shm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/slots"
)

// What the peer does in one step of FuzzRing. A step is its number and 4 bytes of value.
const (
	stepPublish = iota // the next slot, with the value as its place and length
	stepStray          // the same, but out of sequence
	stepTaken          // this and the next two set a count of what it has taken
	_
	_
	stepAsleep // sets its flags
	stepAwait  // lets us write that many bytes
	steps
)

// A pieceLog keeps the pieces themselves, so that their places can be checked.
type pieceLog struct {
	transport.Handler
	pieces [][]byte
	err    error
}

func (l *pieceLog) Receive(b []byte) { l.pieces = append(l.pieces, b) }
func (l *pieceLog) Closed(err error) { l.err = err }
func (*pieceLog) Writable()          {}

// A ringModel places pieces by the words of docs/wire.md.
type ringModel struct {
	slots    uint32
	position [3]int
}

func setWord(s *slots.Slot, sequence, label uint32) {
	(&slots.Writer{Filled: sequence - 1}).Publish(s, label)
}

// publish fills the dialer's next slot. It returns the piece, or false for a violation.
func (m *ringModel) publish(seg *segment, value uint32) ([]byte, bool) {
	s := &seg.rings[0].slots[m.slots%slots.Count]
	m.slots++
	setWord(s, m.slots, value)
	place, n := value>>28, int(value&(1<<28-1))
	if place > 2 || n > [...]int{56, 1024, 32768}[place] {
		return nil, false
	} else if place == 0 {
		return s.Bytes[:n], true
	}
	area, rounded := [...][]byte{1: seg.rings[0].small[:], 2: seg.bulk[0][:]}[place], (n+63)/64*64
	if m.position[place]+rounded > len(area) {
		m.position[place] = 0
	}
	m.position[place] += rounded
	return area[m.position[place]-rounded:][:n], true
}

// FuzzRing lets a dialer store anything in the words of the segment.
func FuzzRing(f *testing.F) {
	step := func(kind byte, value uint32) []byte { return binary.LittleEndian.AppendUint32([]byte{kind}, value) }
	f.Add(bytes.Repeat(slices.Concat(step(stepPublish, slots.Inline), step(stepPublish, inSmall<<placeShift|1000), step(stepPublish, inBulk<<placeShift|bulkPiece)), 18))
	f.Add(slices.Concat(step(stepAsleep, 1), step(stepAwait, 70_000), step(stepTaken, 200), step(stepTaken+inBulk, 1<<31), step(stepAwait, 900), step(stepStray, 1)))
	f.Add(step(stepPublish, 3<<placeShift))
	mem, source := make([]byte, segmentSize), bytes.Repeat([]byte{0xff}, 2*bulkSize)
	seg := sys.View[segment](mem)
	f.Fuzz(func(t *testing.T, script []byte) {
		clear(mem[:64<<10])
		log, c := new(pieceLog), newConn(&Transport{loop: new(loop.Loop)}, -1)
		c.h = log
		c.start(mem, 1)
		var model ringModel
		for ; len(script) >= 5 && log.err == nil; script = script[5:] {
			var want [][]byte
			legal := true
			switch kind, value := script[0]%steps, binary.LittleEndian.Uint32(script[1:]); kind {
			case stepPublish:
				var piece []byte
				if piece, legal = model.publish(seg, value); legal {
					want = append(want, piece)
				}
			case stepStray:
				setWord(&seg.rings[0].slots[model.slots%slots.Count], model.slots+2+value>>16, value)
			case stepAsleep:
				seg.rings[0].writerAsleep.Store(value)
				seg.rings[1].readerAsleep.Store(value)
			case stepAwait:
				b := source[:int(value)%len(source)]
				if n := c.Write(b[:len(b)/3], b[len(b)/3:]); n < 0 || n > len(b) || n < len(b) && !c.w.blocked {
					t.Fatalf("wrote %d of %d bytes, and is blocked: %t", n, len(b), c.w.blocked)
				}
			default:
				seg.rings[1].taken[kind-stepTaken].Store(value)
			}
			log.pieces = nil
			c.poll()
			if !slices.EqualFunc(log.pieces, want, samePlace) || legal != (log.err == nil) || !legal && !errors.Is(log.err, errno.Protocol) {
				t.Fatalf("step % x: got %d pieces and %v, want %d at their places", script[:5], len(log.pieces), log.err, len(want))
			}
			if log.err == nil && !c.arm() {
				t.Fatalf("step % x leaves no rest", script[:5])
			}
		}
		if bytes.IndexByte(seg.rings[0].small[:], 0xff) >= 0 || bytes.IndexByte(seg.bulk[0][:], 0xff) >= 0 {
			t.Fatal("our bytes are in the peer's areas")
		}
	})
}

func samePlace(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
