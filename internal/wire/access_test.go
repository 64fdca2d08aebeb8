package wire

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
)

// counting is the most segments, whose words on the wire are 1 to 12.
var counting = []Segment{{Addr: 1, Len: 2, Key: 3}, {Addr: 4, Len: 5, Key: 6}, {Addr: 7, Len: 8, Key: 9}, {Addr: 10, Len: 11, Key: 12}}

func countingHex(bigEndian bool) (text string) {
	format := " %02x 00*7"
	if bigEndian {
		format = " 00*7 %02x"
	}
	for word := range 12 {
		text += fmt.Sprintf(format, word+1)
	}
	return text
}

func access(verb Verb, segments ...Segment) *Access {
	a := &Access{Verb: verb, Count: len(segments)}
	copy(a.Segments[:], segments)
	return a
}

// withBlocks adds blocks of the first segment, each an address and a length.
func withBlocks(a *Access, blocks ...int) *Access {
	for block := range slices.Chunk(blocks, 2) {
		a.AddBlock(0, uint64(block[0]), block[1])
	}
	return a
}

// wantAccessInRange checks what the engine takes for granted of a parsed frame.
func wantAccessInRange(t *testing.T, f *Frame) {
	t.Helper()
	if f.Flags&Remote == 0 {
		return
	}
	a := f.Access
	if a.Verb < Write || a.Verb > Fetch || a.Count < 0 || a.Count > MaxSegments || a.Pieces() > MaxBlocks || len(a.Blocks) > 0 && a.Verb > Read ||
		slices.ContainsFunc(a.Segments[:], func(s Segment) bool { return s.Len < 0 }) {
		t.Fatalf("out of range: %+v", *a)
	}
}

func TestParsingReusesTheAccess(t *testing.T) {
	for name, framing := range map[string]struct {
		append func([]byte, *Frame) []byte
		parse  parser[Frame]
	}{
		"native": {Append, Parse},
		"compat": {NewCompat(false).Append, NewCompat(false).Parse},
	} {
		kept := &Access{Fetch, 1, 2, MaxSegments, [MaxSegments]Segment(counting), nil}
		got := Frame{Access: kept}
		for _, f := range []Frame{{Kind: Message}, {Kind: Message, Flags: Remote, Access: access(Write, counting[3])}} {
			if _, err := framing.parse(&got, framing.append(nil, &f)); err != nil || got.Access != kept {
				t.Fatalf("%s: got %+v, %v", name, got, err)
			}
		}
		if clear(kept.Segments[1:]); !reflect.DeepEqual(kept, access(Write, counting[3])) {
			t.Errorf("%s: got %+v", name, *kept)
		}
	}
}
