package link

import (
	"bytes"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestHeaderWithBlocksMayBeCutAnywhere(t *testing.T) {
	for _, count := range []int{1, 20, wire.MaxBlocks} {
		want := &wire.Access{Verb: wire.Read, Count: 2, Segments: [wire.MaxSegments]wire.Segment{{Key: 1, Len: 1 << 20}, {Key: 2, Len: 1 << 20}}}
		for i := range count {
			want.AddBlock(i%2, uint64(1000*i), i)
		}
		l, p := attached()
		l.Signal(&wire.Frame{Kind: wire.Message, Flags: wire.Remote, Access: want})
		l.Signal(&wire.Frame{Kind: wire.Ask, ID: 7})
		stream, peer := p.drain(l), new(Link)
		read := func(pieces ...[]byte) {
			var kinds []wire.Kind
			for _, piece := range pieces {
				piece = bytes.Clone(piece)
				for b := piece; len(b) > 0; {
					f, rest, err := peer.Header(b)
					if b = rest; err != nil {
						t.Fatal(err)
					} else if f == nil {
						continue
					}
					if kinds = append(kinds, f.Kind); f.Kind == wire.Message && (f.Access.Segments != want.Segments || !bytes.Equal(f.Access.Blocks, want.Blocks)) {
						t.Fatalf("%d blocks that were cut after %d bytes have changed", count, len(pieces[0]))
					}
				}
				clear(piece) // as a transport reuses its buffer
			}
			if !slices.Equal(kinds, []wire.Kind{wire.Message, wire.Ask}) || !peer.AtFrame() {
				t.Fatalf("%d blocks that were cut after %d bytes came as %v", count, len(pieces[0]), kinds)
			}
		}
		for at := range stream {
			read(stream[:at], stream[at:])
		}
		for _, size := range []int{1, 15, 100, 1400} {
			read(slices.Collect(slices.Chunk(stream, size))...)
		}
	}
}

// A tallyPipe counts writes, and the bytes that they were given by reference.
type tallyPipe struct {
	pipe
	writes, lent int
}

func (p *tallyPipe) Write(head, body []byte) int {
	p.writes, p.lent = p.writes+1, p.lent+len(body)
	return p.pipe.Write(head, body)
}

func TestShortPiecesShareWritesAndLongOnesAreNotCopied(t *testing.T) {
	const long = CopyLimit + 1
	shorts := slices.Repeat([]int{100}, 300)
	for _, c := range []struct {
		sizes        []int
		writes, lent int
	}{
		{shorts, 1, 0},
		{slices.Concat(shorts, []int{long}, shorts), 2, long},
		{[]int{long, 1, CopyLimit, long}, 2, 2 * long},
		{slices.Repeat([]int{4 << 10}, 160), 3, 0}, // more than two writes take
	} {
		l, p, v := new(Link), new(tallyPipe), new(buffer.Vector)
		var want []byte
		for i, size := range c.sizes {
			piece := bytes.Repeat([]byte{byte(i)}, size)
			v.Add(piece)
			want = append(want, piece...)
		}
		l.Attach(p)
		l.Add(&wire.Frame{Kind: wire.Data, Size: v.Len}, v, 0)
		var got []arrival
		if err := receive(new(Link), p.drain(l), &got); err != nil || len(got) != 1 || got[0].payload != string(want) {
			t.Fatalf("%d pieces came as %d frames, or changed: %v", len(c.sizes), len(got), err)
		}
		if p.writes != c.writes || p.lent != c.lent {
			t.Errorf("%d pieces took %d writes with %d bytes by reference, want %d and %d", len(c.sizes), p.writes, p.lent, c.writes, c.lent)
		}
	}
}
