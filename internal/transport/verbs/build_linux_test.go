//go:build !portable

package verbs

import (
	"bytes"
	"testing"

	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/transport"
)

// build commits as much of b as there is room for, some bytes at a time, and returns how much.
func build(c transport.Builder, b []byte, each int) (n int) {
	for ; n < len(b); n += each {
		room := c.Reserve(each)
		if room == nil {
			break
		}
		c.Commit(copy(room, b[n:n+each]))
	}
	return n
}

func TestBuiltBytesLeaveWithTheNextWriteOrClose(t *testing.T) {
	inEachMode(t, newWorld, model.Options{}, func(t *testing.T, s *scene) {
		a, b := s.connect()
		first, last := noise(bufferSize+104), noise(100)
		s.a.do(func() {
			if n := build(a.c, first[:len(first)-100], 100); n != len(first)-100 || a.c.Write(nil, first[n:]) != 100 {
				t.Errorf("a new connection had room for %d bytes", n)
			}
		})
		b.expect(first)
		s.b.do(func() {
			build(b.c, last, 50)
			copy(b.c.Reserve(1), "never committed")
			b.c.Close()
		})
		if a.expect(last); a.awaitClosed() == nil || len(a.in) > 0 {
			t.Errorf("%q has followed", a.in)
		}
	})
}

// The messages that are being built may have all the room in the send queue.
func TestTransferEndsBesideMessagesThatAreBeingBuilt(t *testing.T) {
	const each = bufferSize - headerSize
	inEachMode(t, newModel, model.Options{}, func(t *testing.T, s *scene) {
		for _, settles := range []bool{false, true} {
			a, b := s.connect()
			exchange(a, b, 1)
			region, got, stream := noise(100), make([]byte, 100), noise(sendDepth*each)
			read, done := b.expose(region, transport.MayRead)(transport.Read, 0, got), false
			read.Done = func() { done = true }
			// A peer that reads this fast would grant as much in time.
			s.b.do(func() {
				for b.c.window < maxWindow {
					b.c.widen()
				}
				b.c.notify()
			})
			s.a.until("credit", func() bool { return a.c.credits >= sendDepth-reserved })
			s.a.do(func() {
				stream = stream[:build(a.c, stream, each)]
				if !a.c.Start(read) || a.c.room() > 0 {
					t.Errorf("the read is declined, or has room beside %d bytes", len(stream))
				}
				if a.c.launch(); settles {
					if a.c.Settle(); !bytes.Equal(got, region) || a.c.err != nil {
						t.Errorf("the read has not ended: %v", a.c.err)
					}
				}
				a.c.Write(nil, nil)
			})
			s.a.until("the read", func() bool { return done })
			b.expect(stream)
		}
	})
}

func TestTransferEndsBesideRoomWhenNoMoreMemoryCanBeLocked(t *testing.T) {
	s := newModel(t).scene(shared, model.Options{LockLimit: 8 << 20})
	a, b := s.connect()
	exchange(a, b, 1)
	region, got := noise(100), make([]byte, 100)
	read := b.expose(region, transport.MayRead)(transport.Read, 0, got)
	read.Done = func() {}
	s.a.until("rest", func() bool { return a.c.held == 0 && len(a.c.rxContext.spares) == 0 })
	s.a.do(func() {
		// Other connections have the rest.
		for pool := &a.c.realm.pool; ; {
			taken, err := pool.take()
			if err != nil {
				break
			}
			defer pool.give(taken)
		}
		a.c.Reserve(8)
		a.c.Start(read)
		if a.c.Settle(); a.c.err != nil || !bytes.Equal(got, region) {
			t.Errorf("the read has not ended: %v", a.c.err)
		}
	})
}
