package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"

	"github.com/weft-fabric/weft/cmd/weft/internal/sample"
)

// period is prime, so that a block in the wrong place shows.
const period = 251

// cycle is two periods of a payload. No byte is zero: untouched pages would all be the same page, and flatter the cache.
var cycle = func() (b [2 * period]byte) {
	for i := range b {
		b[i] = byte(1 + i%period)
	}
	return b
}()

func fillPayload(b []byte) []byte { return sample.Tile(b, cycle[:period]) }

// checkPayload fails unless b is what fillPayload makes, less its first phase bytes.
func checkPayload(b []byte, phase int) error {
	if i := sample.FirstUntiled(b, cycle[phase:][:period]); i >= 0 {
		return fmt.Errorf("a payload of %d bytes is wrong at offset %d", len(b), i)
	}
	return nil
}

// phase returns where in the pattern of payloads a message starts. If it varies,
// a message that is stale or out of order shows.
func (l *link) phase(turn int) int {
	if !l.Verify {
		return 0
	}
	return turn % period
}

// check verifies one message.
func (l *link) check(b []byte, phase uint64) {
	if !bytes.Equal(b, l.model[phase:][:len(b)]) {
		l.err = checkPayload(b, int(phase))
	}
}

// expectPayloads gives l an inbox, in which a payload is to arrive for every so
// many operations of a pass.
func (l *link) expectPayloads(in pool, every int) {
	l.in, l.inbox = in, in.mem
	l.verify = func(count int) error {
		arrivals := (count + every - 1) / every
		if want := int64(arrivals) * int64(in.size); l.received != want {
			return fmt.Errorf("received %d bytes instead of %d", l.received, want)
		}
		for turn := max(arrivals-in.slots, 0); turn < arrivals; turn++ {
			if err := checkPayload(in.slot(turn), l.phase(turn)); err != nil {
				return err
			}
		}
		return nil
	}
}

// pass runs one side of a pass of count operations and verifies it. It returns
// the number of the process's allocations.
func (l *link) pass(count int, side func()) (allocs uint64) {
	clear(l.inbox)
	for _, b := range l.placed {
		l.err = cmp.Or(l.err, b.Upload())
	}
	l.received, l.in.turn, l.out.turn = 0, 0, 0
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	before := stats.Mallocs
	if l.err == nil {
		side()
	}
	runtime.ReadMemStats(&stats)
	for _, b := range l.placed {
		l.err = cmp.Or(l.err, b.Download())
	}
	if l.err == nil {
		l.err = l.verify(count)
	}
	return stats.Mallocs - before
}
