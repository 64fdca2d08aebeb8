//go:build !portable

package shm

import (
	"slices"
	"testing"
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A waker is an end whose every record wakes a goroutine.
type waker struct {
	*end
	index int
	woken *[]int
}

func (w waker) Receive([]byte) {
	w.t.loop.Woken++
	*w.woken = append(*w.woken, w.index)
}

// A stoppedClock is a driver of which only the time is used.
type stoppedClock struct {
	loop.Driver
	now time.Time
}

func (c *stoppedClock) Now() time.Time { return c.now }

// wakers is a poll set of those, with the ends that write to them.
type wakers struct {
	*Transport
	clock   stoppedClock
	writers []*end
	woken   []int
}

func newWakers(t *testing.T, rings int) *wakers {
	s := &wakers{clock: stoppedClock{now: time.Unix(1, 0)}}
	s.Transport = &Transport{loop: expect.Value(loop.New(&s.clock))(t)}
	for i := range rings {
		a, b, _ := newEnds(t)
		b.t, b.h, s.writers = s.Transport, waker{b, i, &s.woken}, append(s.writers, a)
		s.addHot(b.conn)
		s.write(i)
	}
	return s
}

func (s *wakers) write(rings ...int) {
	for _, i := range rings {
		s.writers[i].Write([]byte{1}, nil)
	}
}

func (s *wakers) poll(t *testing.T, after time.Duration, want ...int) {
	t.Helper()
	s.clock.now, s.woken = s.clock.now.Add(after), nil
	if s.Poll(); !slices.Equal(s.woken, want) {
		t.Fatalf("a poll took from rings %v, want %v", s.woken, want)
	}
}

func TestPollWakesFewAndTakesRingsInTurn(t *testing.T) {
	s := newWakers(t, 9)
	poll := func(after time.Duration, want ...int) {
		t.Helper()
		s.poll(t, after, want...)
		s.write(want...) // so that every ring always has a record
	}
	poll(0, 0, 1)
	poll(lateAfter, 2, 3)
	poll(2*lateAfter, 4, 5, 6, 7, 8, 0)
	poll(0, 1, 2, 3, 4, 5, 6)
	for range 3 {
		s.round.relax()
	}
	poll(0, 7, 8)
}

func TestRingsStayInThePollSetThroughARound(t *testing.T) {
	const rings = 4 * keepHot
	s := newWakers(t, rings)
	for i := 0; i < rings-minWakes; i += minWakes {
		if s.poll(t, 0, i, i+1); s.Arm() || len(s.hot) != rings {
			t.Fatalf("after ring %d the transport is armed, or only %d rings are polled", i, len(s.hot))
		}
	}
}

func TestSleepEndsARound(t *testing.T) {
	s := newWakers(t, 4)
	s.poll(t, 0, 0, 1)
	if s.poll(t, 0, 2, 3); !s.Arm() {
		t.Fatal("the transport cannot be armed with all rings empty")
	}
	s.Disarm()
	s.write(0, 1, 3)
	s.poll(t, time.Hour, 0, 1) // that was no wait for other goroutines
	s.poll(t, 0, 3)
}
