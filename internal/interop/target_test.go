package interop

import (
	"bytes"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// clogging returns clog bytes of a pattern with a prime period, which is quicker to make than one without.
func clogging() []byte { return bytes.Repeat(pattern(1, 9973), clog/9973+1)[:clog] }

func TestResponsesFollowTheirReads(t *testing.T) {
	n, l, _ := connected(t)
	mem := clogging()
	r := n.register(mem, weft.RemoteRead, nil).Remote()
	// A response names nothing, so a short one must not pass a long one.
	l.send(readOf(r), readOf(r.Slice(7, 3), r.Slice(0, 2)), readOf(r.Slice(1, 9000)), heartbeat, readOf(r.Slice(clog-1, 1)))
	l.want(response(mem), response(slices.Concat(mem[7:10], mem[:2])), response(mem[1:9001]), pulse, response(mem[clog-1:]))
	n.wantNoCompletion()
}

func TestAckWaitsForTheEndOfAResponse(t *testing.T) {
	n, l, peer := connected(t)
	long, short := clogging(), []byte("....")
	from, to := n.register(long, weft.RemoteRead, nil).Remote(), n.register(short, readWrite, nil).Remote()
	l.send(readOf(from))
	rest := l.wantStart(response(long), 100)

	l.send(writeOf([]byte("ab"), to.Slice(2, 2)).acked(), readOf(to), writeOf([]byte("cde"), to.Slice(0, 3)).withData(9).acked())
	n.wantWritten(peer, 9, 3)
	wantBytes(t, l.read(len(rest)), rest)
	// The read sees the write before it and not the one after, though that is acknowledged first.
	l.want(ack, ack, response([]byte("..ab")))
	wantBytes(t, short, []byte("cdeb"))
}

func TestWriteSplitAtEveryByte(t *testing.T) {
	for _, order := range []byteOrder{little, big} {
		n, s := openRDM(t), newScript(t)
		s.order = order
		peer, l := n.insert(s.at), s.connect(n)
		n.post(weft.Op{Context: 1}) // which a write's data must not use
		for at := 1; at < 72+4; at++ {
			b, mem := pattern(uint64(at), 4), make([]byte, 6)
			r := n.register(mem, weft.RemoteWrite, &weft.RegionOptions{Virtual: true}).Remote()
			l.writeSplit(writeOf(b, r.Slice(5, 1), r.Slice(1, 3)).withData(uint64(at)).acked().bytes(order, 0), at)
			l.want(ack)
			n.wantWritten(peer, uint64(at), 4)
			wantBytes(t, mem, []byte{0, b[1], b[2], b[3], 0, b[0]})
		}
	}
}

func TestRefusedAccessEndsOnlyItsConnection(t *testing.T) {
	const size, open, readOnly, writeOnly, closed = 16, 1, 2, 3, 4
	at := func(key, addr uint64, n int) weft.RemoteRegion {
		return weft.RemoteRegion{Key: key, Addr: addr, Len: n}
	}
	two, good := []byte("xx"), at(open, 0, 1)
	for name, test := range map[string]struct {
		frame frame
		want  error
	}{
		"read of no region":      {readOf(at(9, 0, 2)), weft.ErrNoKey},
		"write to no region":     {writeOf(two, at(9, 0, 2)), weft.ErrNoKey},
		"write to a closed one":  {writeOf(two, at(closed, 0, 2)), weft.ErrNoKey},
		"read past the end":      {readOf(at(open, 0, size+1)), weft.ErrRange},
		"write past the end":     {writeOf(two, at(open, size-1, 2)).withData(1), weft.ErrRange},
		"write round the top":    {writeOf(two, at(open, math.MaxUint64, 2)), weft.ErrRange},
		"read without right":     {readOf(at(writeOnly, 0, 2)), weft.ErrAccess},
		"write without right":    {writeOf(two, at(readOnly, 0, 2)).acked(), weft.ErrAccess},
		"bad second segment":     {writeOf(two, good, at(open, size, 1)), weft.ErrRange},
		"payload beyond segment": {writeOf(two, good), weft.ErrInvalid},
		"payload short of it":    {writeOf(two, at(open, 0, 3)), weft.ErrInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			n, bystander, other := connected(t)
			mem, regions := pattern(1, 5*size), map[uint64]*weft.Region{}
			for key, rights := range map[uint64]weft.Flags{open: readWrite, readOnly: weft.RemoteRead, writeOnly: weft.RemoteWrite, closed: readWrite} {
				regions[key] = n.register(mem[key*size:][:size], rights, &weft.RegionOptions{Key: key, HasKey: true})
			}
			s := newScript(t)
			peer, l := n.insert(s.at), s.connect(n)
			l.send(readOf(at(closed, 0, 1)))
			l.want(response(mem[closed*size:][:1]))
			expect.OK(t, regions[closed].Close())

			n.post(weft.Op{Peer: peer, Tag: 9, Context: 1, Flags: weft.Tagged})
			l.send(test.frame, writeOf(two[:1], good))
			l.wantEnd()
			n.reap(1, test.want)
			n.wantNoCompletion()
			wantBytes(t, mem, pattern(1, len(mem)))
			bystander.exchange(n, other)
		})
	}
}

func TestAccessEndsMSGWithoutTheCapability(t *testing.T) {
	n, l := acceptedMSG(t, weft.CapMsg|weft.CapRMA|weft.CapRemoteRead)
	mem := []byte("kept")
	r := n.register(mem, readWrite, nil).Remote()
	l.send(readOf(r))
	l.want(response(mem))
	l.send(writeOf([]byte("lost"), r))
	expect.Error(t, wantEvent(t, n.events, weft.EventShutdown, "").Err, weft.ErrNotSupported)
	l.wantEnd()
	wantBytes(t, mem, []byte("kept"))
}

func TestRegionClosedInMidRead(t *testing.T) {
	n, l, _ := connected(t)
	mem := clogging()
	region := n.register(mem, weft.RemoteRead, nil)
	l.send(readOf(region.Remote()))
	rest := l.wantStart(response(mem), 100)
	expect.OK(t, region.Close())
	clear(mem)
	if got, err := io.ReadAll(l); len(got) == len(rest) || !bytes.HasPrefix(rest, got) || err != nil {
		t.Fatalf("read %d of %d bytes and then %v; want fewer, all from before the close", len(got), len(rest), err)
	}
	n.wantNoCompletion()
}

func TestRegionClosedBeforeItsResponseBegins(t *testing.T) {
	n, l, _ := connected(t)
	long := clogging()
	region := n.register(make([]byte, 1<<16), weft.RemoteRead, nil)
	l.send(readOf(n.register(long, weft.RemoteRead, nil).Remote()), readOf(region.Remote()), heartbeat, tagged(1, nil))
	n.await(1)
	expect.OK(t, region.Close())
	// Were the connection to go on, the pulse would pass for the response.
	whole := response(long).bytes(little, 0)
	if got, err := io.ReadAll(l); !bytes.HasPrefix(whole, got) || err != nil {
		t.Fatalf("read %d bytes and then %v; want no more than the first response", len(got), err)
	}
}

func TestRegionClosedInMidWrite(t *testing.T) {
	n, l, _ := connected(t)
	mem := make([]byte, 1000)
	region := n.register(mem, weft.RemoteWrite, nil)
	text := writeOf(pattern(1, len(mem)), region.Remote()).withData(1).acked().bytes(little, 0)
	l.write(append(tagged(1, nil).bytes(little, 0), text[:500]...))
	n.await(1)
	expect.OK(t, region.Close())
	clear(mem)
	_, _ = l.Write(text[500:]) // Weft may have hung up
	l.wantEnd()
	n.wantNoCompletion()
	wantBytes(t, mem, make([]byte, len(mem)))
}
