package link

import (
	"bytes"
	"testing"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestShortFramesAreBuiltInTheConnectionsMemory(t *testing.T) {
	l, p := building(4000)
	var v buffer.Vector
	v.Set(make([]byte, CopyLimit/2), [][]byte{make([]byte, CopyLimit/2)})
	l.Send(wire.Tagged, 1, 0, []byte("at once"))
	for _, size := range []int{0, 8, 300, 3900, CopyLimit} {
		l.Queue(wire.Tagged, 1, 0, make([]byte, size))
		l.Signal(&wire.Frame{Kind: wire.Done, ID: 7})
		l.Report(wire.Ping)
	}
	l.Add(&wire.Frame{Kind: wire.Data, Size: v.Len}, &v, 0)
	l.Flush(false)
	var got []arrival
	if err := receive(new(Link), p.out, &got); err != nil || len(got) != 17 || p.copied > 0 {
		t.Errorf("%d frames have arrived, of which Write has copied %d bytes: %v", len(got), p.copied, err)
	}
}

func TestWhatIsBuiltCountsTowardTheBatch(t *testing.T) {
	l, _ := building(300)
	for !l.IsFull() && l.End() < 2*batchLimit {
		l.Queue(0, 0, 0, make([]byte, 100))
	}
	if l.End() < batchLimit || l.End() > batchLimit+200 {
		t.Errorf("the batch is full at %d bytes", l.End())
	}
	if l.Flush(false); l.IsFull() {
		t.Error("it stays full after the write")
	}
}

func TestTheConnectionsMemoryIsLeftAloneAfterClose(t *testing.T) {
	l, p := building(4000)
	l.Report(wire.Ping)
	l.Close()
	l.Queue(0, 0, 0, []byte("late"))
	if !bytes.Equal(p.lent, make([]byte, 4000)) {
		t.Error("it has been written to")
	}
}

// What a device that has failed leaves in the room must not pass for its payload.
func TestNothingIsCommittedAfterAFault(t *testing.T) {
	l, p := building(300)
	var v buffer.Vector
	v.Set(make([]byte, CopyLimit), nil)
	l.Fault = errno.IO
	l.Add(&wire.Frame{Kind: wire.Message, Size: v.Len}, &v, 0)
	l.Report(wire.Ping)
	if l.Flush(false); len(p.out) > 0 {
		t.Errorf("%d bytes were taken", len(p.out))
	}
}
