package link

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/testenv/property"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A pipe is a connection that takes as many bytes as it has been given room for.
type pipe struct {
	transport.Conn
	out            []byte
	room           int
	paused, closed bool
}

func (*pipe) Traits() transport.Traits     { return transport.Traits{Costly: true, Batch: 100 << 10} }
func (p *pipe) Pause(paused bool)          { p.paused = paused }
func (p *pipe) CloseWrite()                { p.closed = true }
func (*pipe) Answering(time.Duration) bool { return true }

func (p *pipe) Write(head, body []byte) (n int) {
	for _, b := range [][]byte{head, body} {
		b = b[:min(len(b), p.room)]
		p.out, p.room, n = append(p.out, b...), p.room-len(b), n+len(b)
	}
	return n
}

// A gatheringPipe takes one piece of a body at a time.
type gatheringPipe struct{ *pipe }

func (gatheringPipe) Push() {}

func (p gatheringPipe) Gather(head []byte, body *buffer.Vector, from, to int, _ bool) (n int, short bool) {
	piece := body.Span(from, to)
	n = p.Write(head, piece)
	return n, n < len(head)+len(piece)
}

// A buildingPipe lends room of one length while it has been given that much.
type buildingPipe struct {
	*pipe
	length int
	lent   []byte
	copied int // by Write
}

func (p *buildingPipe) Reserve(n int) []byte {
	if p.lent != nil {
		panic("room is asked for twice")
	}
	if n <= p.length && p.length <= p.room {
		p.lent = make([]byte, p.length)
	}
	return p.lent
}

func (p *buildingPipe) Commit(n int) {
	p.out, p.room = append(p.out, p.lent[:n]...), p.room-n
	clear(p.lent)
	p.lent = nil
}

func (p *buildingPipe) Write(head, body []byte) int {
	if p.lent != nil {
		panic("a write before the commit")
	}
	n := p.pipe.Write(head, body)
	p.copied += n
	return n
}

func (p *buildingPipe) Close() { clear(p.lent) }

func building(length int) (*Link, *buildingPipe) {
	l, p := new(Link), &buildingPipe{pipe: &pipe{room: 1 << 20}, length: length}
	l.Attach(p)
	l.Open()
	return l, p
}

func attached() (*Link, *pipe) {
	l, p := new(Link), new(pipe)
	l.Attach(p)
	return l, p
}

// drain returns what l has to write.
func (p *pipe) drain(l *Link) (out []byte) {
	for p.room = l.Queued(); l.Queued() > 0; {
		l.Flush(false)
	}
	out, p.out = p.out, nil
	return out
}

// An arrival is a frame as the engine sees it.
type arrival struct {
	kind    wire.Kind
	word    uint64 // its tag, or else its id
	payload string
}

// receive reads b as the engine does, and adds to got.
func receive(l *Link, b []byte, got *[]arrival) error {
	for len(b) > 0 {
		if n := min(l.Left, len(b)); n > 0 {
			(*got)[len(*got)-1].payload += string(b[:n])
			l.Consume(n)
			b = b[n:]
			continue
		}
		f, rest, err := l.Header(b)
		if b = rest; err != nil {
			return err
		}
		if f != nil && f.Kind == wire.Message {
			*got = append(*got, arrival{kind: f.Kind, word: f.Tag})
		} else if f != nil {
			*got = append(*got, arrival{kind: f.Kind, word: f.ID})
		}
	}
	return nil
}

func TestFramesArriveWholeAndInOrder(t *testing.T) {
	sizes := rapid.SampledFrom([]int{0, 1, 100, CopyLimit, CopyLimit + 1, padLimit + 1})
	property.Check(t, func(t *rapid.T) {
		var (
			l, p      = attached()
			want, got []arrival
			lent      []byte
		)
		if rapid.Bool().Draw(t, "gathers") {
			l.Attach(gatheringPipe{p})
		} else if rapid.Bool().Draw(t, "builds") {
			l.Attach(&buildingPipe{pipe: p, length: rapid.SampledFrom([]int{1, 40, 300, 4000, 20000}).Draw(t, "length")})
			l.Open()
		}
		next := func(t *rapid.T, kind wire.Kind) (uint64, []byte) {
			word := uint64(len(want))
			payload := bytes.Repeat([]byte{byte(word) | 1}, sizes.Draw(t, "size"))
			want = append(want, arrival{kind, word, string(payload)})
			return word, payload
		}
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				if !l.Takes(padLimit + 1) {
					t.Skip()
				}
				tag, payload := next(t, wire.Message)
				if rapid.Bool().Draw(t, "more") {
					if again := l.Queue(wire.Tagged, tag, 0, payload); again != l.Takes(len(payload)) {
						t.Fatalf("Queue reports %v, and Takes the opposite", again)
					}
				} else if written := l.Send(wire.Tagged, tag, 0, payload); written != (l.Queued() == 0) {
					t.Fatalf("written is %t with %d bytes queued", written, l.Queued())
				}
				clear(payload)
			},
			"add": func(t *rapid.T) {
				if l.IsFull() {
					t.Skip()
				}
				var id uint64
				id, lent = next(t, wire.Data)
				v := new(buffer.Vector)
				v.Set([]byte("skipped"), [][]byte{lent[:len(lent)/3], lent[len(lent)/3:]})
				l.Add(&wire.Frame{Kind: wire.Data, ID: id, Size: len(lent)}, v, len("skipped"))
			},
			"signal": func(*rapid.T) {
				want = append(want, arrival{kind: wire.Done, word: 7})
				l.Signal(&wire.Frame{Kind: wire.Done, ID: 7})
			},
			"take back": func(t *rapid.T) {
				if l.HasBody() && !l.CopyBody() {
					t.Fatal("the body was not copied")
				}
			},
			"flush": func(t *rapid.T) {
				p.room += rapid.IntRange(0, 2*padLimit).Draw(t, "room")
				l.Flush(false)
			},
			"": func(t *rapid.T) {
				if !l.HasBody() {
					clear(lent)
				}
				if l.Written != uint64(len(p.out)) {
					t.Fatalf("%d bytes count as written, of %d", l.Written, len(p.out))
				}
			},
		})
		end, stream, peer := l.End(), p.drain(l), new(Link)
		if end != uint64(len(stream)) {
			t.Fatalf("the stream was to end at %d, and has %d bytes", end, len(stream))
		}
		for len(stream) > 0 {
			n := min(rapid.SampledFrom([]int{1, 15, 70, 9000}).Draw(t, "piece"), len(stream))
			if err := receive(peer, stream[:n], &got); err != nil {
				t.Fatal(err)
			}
			stream = stream[n:]
		}
		if !reflect.DeepEqual(got, want) || !peer.AtFrame() {
			t.Fatalf("got %d frames that differ from the %d sent", len(got), len(want))
		}
	})
}

func TestNothingFollowsBye(t *testing.T) {
	l, p := attached()
	l.Signal(&wire.Frame{Kind: wire.Bye, ID: 1})
	l.Signal(&wire.Frame{Kind: wire.Ping})
	var got []arrival
	if err := receive(new(Link), p.drain(l), &got); err != nil || !reflect.DeepEqual(got, []arrival{{kind: wire.Bye, word: 1}}) {
		t.Errorf("got %v, %v", got, err)
	}
}

// However a stream is cut, it is the same frames or the same error.
func FuzzReader(f *testing.F) {
	f.Add(false, uint8(3), wire.Append(wire.Append(nil, &wire.Frame{Kind: wire.Offer, ID: 1, Length: 9}), &wire.Frame{Kind: wire.Data, Padded: true}))
	f.Add(true, uint8(5), append(cOffer(1, 4), cFrame(1, 0, "tag45678", "abcd")...))
	f.Fuzz(func(t *testing.T, libfabric bool, piece uint8, stream []byte) {
		read := func(piece int) (got []arrival, failed bool) {
			l, _ := attached()
			if libfabric {
				l, _ = toLibfabric(t)
			}
			for b := range slices.Chunk(stream, piece) {
				if receive(l, b, &got) != nil {
					return got, true
				}
			}
			return got, false
		}
		whole, wholeFailed := read(len(stream) + 1)
		if cut, failed := read(int(piece) + 1); failed != wholeFailed || !reflect.DeepEqual(cut, whole) {
			t.Errorf("in pieces %v, failed %t; whole %v, failed %t", cut, failed, whole, wholeFailed)
		}
	})
}

func TestNothingIsWrittenAfterAFault(t *testing.T) {
	l, p := attached()
	l.Attach(gatheringPipe{p})
	p.room, l.Fault = 1<<20, errno.IO
	var v buffer.Vector
	v.Set(make([]byte, CopyLimit), [][]byte{make([]byte, CopyLimit)})
	l.Add(&wire.Frame{Kind: wire.Message, Size: v.Len}, &v, 0)
	if l.Flush(false); len(p.out) > 0 {
		t.Fatalf("%d bytes were written", len(p.out))
	}
}
