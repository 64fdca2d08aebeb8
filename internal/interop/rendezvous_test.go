package interop

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestRendezvous(t *testing.T) {
	for _, size := range []struct{ message, room int }{
		{0, 0}, {0, 10}, {1, 1}, {20000, 20000}, {3 << 20, 4 << 20}, {20000, 100}, {20000, 0}, {3 << 20, 1 << 20},
	} {
		for _, when := range []string{"matched", "unexpected"} {
			t.Run(fmt.Sprintf("%s/%d into %d", when, size.message, size.room), func(t *testing.T) {
				n, l, peer := connected(t)
				body, recv := pattern(1, size.message), weft.Op{Buf: make([]byte, size.room), Tag: 7, Flags: weft.Tagged}
				if when == "matched" {
					n.post(recv)
				}
				if l.send(rts(254, 7, len(body)).withData(9).acked()); when == "unexpected" {
					l.sync()
					n.post(recv)
				}
				l.want(cts(254))
				l.sync()
				var (
					c    weft.Completion
					want error
					fits = min(size.room, size.message)
				)
				if size.room < size.message {
					want = weft.ErrTruncated
				}
				if fits == 0 {
					c = n.reap(0, want) // it needs none of the data
				}
				n.wantNoCompletion()

				// It repeats the flags of the RTS, but not the data word.
				rest := data(254, body)
				rest.flags = flagData | flagAck
				l.send(rest)
				if l.want(ack); fits > 0 {
					c = n.reap(0, want)
				}
				wantBytes(t, c.Buf, body[:fits])
				if c.Overflow != len(body)-fits || c.Tag != 7 || c.Data != 9 || c.Flags&weft.RemoteData == 0 || c.From != peer {
					t.Errorf("overflow %d, tag %d, data %d, flags %v, from %d", c.Overflow, c.Tag, c.Data, c.Flags, c.From)
				}
				l.exchange(n, peer)
			})
		}
	}
}

func TestRendezvousDiscarded(t *testing.T) {
	n, l, peer := connected(t)
	for _, size := range []int{0, 1, 2 << 20} {
		l.send(rts(1, 7, size).acked())
		pending := expect.Value(n.Probe(expect.Context(t), peer, 7, 0))(t)
		if pending.Len != size {
			t.Fatalf("the probe found %d bytes, want %d", pending.Len, size)
		}
		l.sync()
		expect.OK(t, pending.Discard())
		// C's send ends only once its data has been asked for.
		l.want(cts(1))
		l.send(data(1, pattern(1, size)).acked())
		l.want(ack)
		if l.exchange(n, peer); n.has(7) {
			t.Fatal("the message is still there")
		}
	}
}

func TestRendezvousOutOfOrder(t *testing.T) {
	n, l, _ := connected(t)
	l.send(rts(1, 1, 100), rts(2, 2, 200), tagged(1, []byte("behind the RTS")))
	l.sync()
	for _, id := range []byte{2, 1} {
		n.post(weft.Op{Buf: make([]byte, 200), Tag: uint64(id), Context: uint64(id), Flags: weft.Tagged})
		l.want(cts(id))
	}
	l.send(data(1, pattern(1, 100)), data(2, pattern(2, 200)))
	wantBytes(t, n.reap(1, nil).Buf, pattern(1, 100))
	wantBytes(t, n.reap(2, nil).Buf, pattern(2, 200))
	n.wantMessage(1, []byte("behind the RTS"))
	l.sync()
}

func TestRendezvousCutShort(t *testing.T) {
	for name, test := range map[string]struct {
		text []byte
		want error
	}{
		"no data":      {nil, weft.ErrShutdown},
		"half of it":   {data(1, pattern(1, 100)).bytes(little, 0)[:66], weft.ErrShutdown},
		"shorter data": {data(1, pattern(1, 99)).bytes(little, 0), weft.ErrProtocol},
		"longer data":  {data(1, pattern(1, 101)).bytes(little, 0), weft.ErrProtocol},
	} {
		t.Run(name, func(t *testing.T) {
			n, l, _ := connected(t)
			n.post(weft.Op{Buf: make([]byte, 200), Tag: 7, Flags: weft.Tagged})
			l.send(rts(1, 7, 100))
			l.want(cts(1))
			l.write(test.text)
			expect.OK(t, l.Close())
			wantCommitted(t, n.reap(0, test.want).Err, true)
		})
	}
}
