package complete

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/transport/tcp"
)

type noOwner struct{}

func (noOwner) Stopped() {}

func started(t *testing.T) *progress.Worker {
	w := new(progress.Worker)
	if err := w.Start(noOwner{}, tcp.Open, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Release)
	return w
}

func newQueue(t *testing.T) *Queue {
	q := NewQueue()
	t.Cleanup(func() {
		if err := q.Close(); err != nil {
			t.Error(err)
		}
	})
	return q
}

// A worker that counts a sleeper stays armed, and then pays a wake-up for each message.
func TestQueueThatNobodyWaitsOnIsNoSleeper(t *testing.T) {
	q := newQueue(t)
	s := q.SinkFor(started(t))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := q.Wait(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("the wait ended with %v", err)
	}
	s.w.Lock()
	defer s.w.Unlock()
	if s.armed {
		t.Error("the queue is armed after a wait that gave up")
	}
}

func TestQueueKeepsEachWorkersOrder(t *testing.T) {
	const workers, each = 3, 1000
	q := newQueue(t)
	for i := range workers {
		s := q.SinkFor(started(t))
		go func() {
			for n := range uint64(each) {
				s.w.Lock()
				*s.Push() = Entry{Len: i, Context: n}
				s.w.Unlock()
			}
		}()
	}
	var next [workers]uint64
	for slices.Min(next[:]) < each {
		b, err := q.Wait(t.Context(), 7)
		if err != nil {
			t.Fatal(err)
		}
		taken := (len(b.Entries(7)) + 1) / 2 // the rest must come again
		for _, entry := range b.Entries(taken) {
			if entry.Context != next[entry.Len] {
				t.Errorf("worker %d: entry %d, want %d", entry.Len, entry.Context, next[entry.Len])
			}
			next[entry.Len]++
		}
		b.Take(taken)
	}
}

func TestTriggersFireInTheOrderOfTheirThresholds(t *testing.T) {
	var (
		w, c  = started(t), new(Counter)
		fired []int
	)
	for _, threshold := range []int{3, 1, 9, 4, 2} {
		trigger := &Trigger{Worker: w, Fire: func(reached bool) {
			if !reached {
				threshold = -threshold
			}
			fired = append(fired, threshold)
		}}
		if err := c.AddTrigger(trigger, uint64(threshold)); err != nil {
			t.Fatal(err)
		}
	}
	c.Add(3, 1)
	w.Poke()
	w.Lock()
	defer w.Unlock()
	if want := []int{1, 2, 3, -4}; !slices.Equal(fired, want) {
		t.Errorf("fired %v, want %v", fired, want)
	}
}
