package link

import (
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	opRTS, opCTS, opData = 5, 6, 7
	opAck                = 0
)

// cFrame returns one of C's that asks for an acknowledgement.
func cFrame(op, id byte, fields, payload string) []byte {
	header := 16 + len(fields)
	b := binary.LittleEndian.AppendUint64([]byte{3, op, 4, 0, id, 0, byte(header), 0}, uint64(header+len(payload)))
	return append(b, fields+payload...)
}

func cOffer(id byte, length uint64) []byte {
	return cFrame(opRTS, id, string(binary.LittleEndian.AppendUint64(make([]byte, 8), length)), "")
}

func toLibfabric(t *testing.T) (*Link, *pipe) {
	l, p := attached()
	if err := l.SpeakLibfabric(false); err != nil {
		t.Fatal(err)
	}
	return l, p
}

func wantOps(t *testing.T, l *Link, p *pipe, want ...byte) {
	t.Helper()
	var got []byte
	for header := range slices.Chunk(p.drain(l), 16) {
		got = append(got, header[1])
	}
	if !slices.Equal(got, want) {
		t.Errorf("C got the ops %v, want %v", got, want)
	}
}

func mustReceive(t *testing.T, l *Link, b []byte) (got []arrival) {
	t.Helper()
	if err := receive(l, b, &got); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestLibfabricSendsAllOfAnOfferAndTheEngineSeesWhatItAskedFor(t *testing.T) {
	l, p := toLibfabric(t)
	for _, want := range []string{"abcdef", "ab", ""} {
		id := mustReceive(t, l, cOffer(9, 6))[0].word
		var wanted []arrival
		if want != "" {
			l.Signal(&wire.Frame{Kind: wire.Clear, ID: id, Reply: 88, Length: len(want)})
			wanted = []arrival{{wire.Data, 88, want[:min(len(want), 5)]}}
		}
		l.Signal(&wire.Frame{Kind: wire.Done, ID: id})
		data := cFrame(opData, 9, "", "abcdef")
		got := mustReceive(t, l, data[:len(data)-1])
		if wantOps(t, l, p, opCTS); !reflect.DeepEqual(got, wanted) {
			t.Errorf("got %v, want %v", got, wanted)
		}
		if err := receive(l, data[len(data)-1:], &got); err != nil || l.IsOwed() {
			t.Fatal(err, l.IsOwed())
		}
		wantOps(t, l, p, opAck)
	}
}

func TestLibfabricsRendezvousOutOfTurn(t *testing.T) {
	for name, test := range map[string]struct {
		cleared bool
		next    []byte
	}{
		"data before it is cleared": {false, cFrame(opData, 9, "", "ab")},
		"data of another id":        {true, cFrame(opData, 8, "", "ab")},
		"data of another length":    {true, cFrame(opData, 9, "", "abc")},
		"data twice":                {true, slices.Repeat(cFrame(opData, 9, "", "ab"), 2)},
		"an id that is in use":      {true, cOffer(9, 2)},
	} {
		l, _ := toLibfabric(t)
		if got := mustReceive(t, l, cOffer(9, 2)); test.cleared {
			l.Signal(&wire.Frame{Kind: wire.Clear, ID: got[0].word, Length: 2})
		}
		if err := receive(l, test.next, new([]arrival)); !errors.Is(err, errno.Protocol) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLibfabricTakesLeaveByClosing(t *testing.T) {
	l, p := toLibfabric(t)
	l.Signal(&wire.Frame{Kind: wire.Ping})
	l.Signal(&wire.Frame{Kind: wire.Bye})
	wantOps(t, l, p)
	if l.HangUp(); !p.closed || !errors.Is(l.Cause(io.EOF), errno.Shutdown) {
		t.Errorf("closed %t, and its own close is %v", p.closed, l.Cause(io.EOF))
	}
}

func TestPauseKeepsWhatHadBeenRead(t *testing.T) {
	l, p := toLibfabric(t)
	l.Pause([]byte("abc"))
	for _, want := range []string{"abc", "bc", "c"} {
		if !p.paused || !l.IsPaused() {
			t.Fatalf("not paused before %q", want)
		}
		l.Resume(func(b []byte) bool {
			if string(b) != want {
				t.Errorf("got %q, want %q", b, want)
			}
			l.Pause(b[1:])
			return len(b) == 1
		})
	}
	if p.paused || l.IsPaused() {
		t.Error("still paused")
	}
}
