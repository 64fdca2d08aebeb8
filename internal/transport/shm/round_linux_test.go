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

func TestPollWakesFewAndTakesRingsInTurn(t *testing.T) {
	const rings = 7
	clock := &stoppedClock{now: time.Unix(1, 0)}
	set := &Transport{loop: expect.Value(loop.New(clock))(t)}
	var (
		writers []*end
		woken   []int
	)
	for i := range rings {
		a, b, _ := newEnds(t)
		b.t, b.h, writers = set, waker{b, i, &woken}, append(writers, a)
		set.addHot(b.conn)
		a.Write([]byte{1}, nil)
	}
	// Every ring always has a record.
	poll := func(after time.Duration, want ...int) {
		t.Helper()
		clock.now, woken = clock.now.Add(after), nil
		if set.Poll(); !slices.Equal(woken, want) {
			t.Fatalf("a poll took from rings %v, want %v", woken, want)
		}
		for _, i := range woken {
			writers[i].Write([]byte{1}, nil)
		}
	}
	poll(0, 0, 1)
	poll(lateAfter, 2, 3)
	poll(0, 4, 5)
	poll(0, 6)
	poll(time.Hour, 0, 1) // it had left nothing behind
	poll(2*lateAfter, 2, 3, 4, 5, 6)
	poll(0, 0, 1, 2, 3, 4, 5)
	poll(0, 6)
	for range 3 {
		set.round.relax()
	}
	poll(0, 0, 1)
}
