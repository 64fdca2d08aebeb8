package suite

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

// The layout of a segment, from docs/wire.md.
const (
	faultRingSize  = 16384
	faultRecordsAt = 384
	faultLap       = 13888
	faultLine      = 64
)

// A faultScribbler changes a copy of a ring.
type faultScribbler struct {
	name     string
	scribble func(ring []byte)
	want     weft.Errno
}

// faultFillRecords makes the lines that a ring has yet to use on its first lap look like records with the given label.
func faultFillRecords(label uint32) func([]byte) {
	return func(ring []byte) {
		records := ring[faultRecordsAt:][:faultLap]
		at := 0
		for word := binary.NativeEndian.Uint64(records); word != 0; word = binary.NativeEndian.Uint64(records[at:]) {
			if at += faultLine; int32(word) >= 0 {
				at += (int(int32(word)) + 7) / faultLine * faultLine
			}
		}
		for ; at < faultLap/2; at += faultLine {
			copy(records[at:], payload(uint64(at), faultLine))
			binary.NativeEndian.PutUint64(records[at:], 1<<32|uint64(label))
		}
	}
}

var faultScribblers = []faultScribbler{
	{"lengths", faultFillRecords(1<<28 - 1), weft.ErrProtocol},
	{"bulk lengths", faultFillRecords(15 << 28), weft.ErrProtocol},
	{"contents", faultFillRecords(56), weft.ErrProtocol},
	{"stale bulk", faultFillRecords(1<<31 | 32<<10), weft.ErrProtocol},
	// With no record of this lap, the peer merely seems silent.
	{"everything", func(ring []byte) { copy(ring, payload(1, len(ring))) }, weft.ErrTimedOut},
}

// faultScribbleOn changes the rings of the stopped child c. If dials have crossed,
// it may have a second segment still.
func faultScribbleOn(t *testing.T, c *child, scribble func([]byte)) {
	proc := fmt.Sprint("/proc/", c.cmd.Process.Pid)
	mem := closing(t, must(os.OpenFile(proc+"/mem", os.O_RDWR, 0))(t))
	found := false
	for line := range strings.Lines(string(must(os.ReadFile(proc + "/maps"))(t))) {
		if strings.Contains(line, " rw-s ") && strings.Contains(line, "memfd:weft") {
			var at int64
			must(fmt.Sscanf(line, "%x-", &at))(t)
			rings := make([]byte, 2*faultRingSize)
			must(mem.ReadAt(rings, at))(t)
			scribble(rings[:faultRingSize])
			scribble(rings[faultRingSize:])
			must(mem.WriteAt(rings, at))(t)
			found = true
		}
	}
	if !found {
		t.Fatal("the child has no segment")
	}
}

func TestFaultScribbledRingEndsItsConnectionAlone(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, kind.overMemory), func(t *testing.T, k kind) {
		picked := faultSampler(t, k, faultScale(1, 2))
		for _, s := range faultScribblers {
			if !picked() {
				continue
			}
			t.Run(s.name, func(t *testing.T) {
				c := spawn(t, func(parent *childPipe) { childTell(parent, parent.link(k, setup{}).expose(t, make([]byte, 8))) })
				n := c.link(k, faultImpatient)
				region := childHear[weft.RemoteRegion](c.childPipe)
				c.stop()
				start, count := time.Now(), faultPostWaiters(t, n, region)
				faultScribbleOn(t, c, s.scribble)
				for _, done := range n.reap(t, count) {
					if s.want == weft.ErrTimedOut {
						faultCheckTimedOut(t, done.Err, start)
					}
					wantError(t, done.Err, s.want)
				}
				if n.wantQuiet(t); k.typ == weft.RDM {
					faultServesNewcomer(t, k, n)
				}
			})
		}
	})
}
