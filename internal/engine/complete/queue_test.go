package complete

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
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

// Whoever fills an entry leaves out what is zero, and one that has been taken must not keep its buffer.
func TestEntriesAreBlankHoweverTheLastWereTaken(t *testing.T) {
	q, random := newQueue(t), rand.New(rand.NewPCG(1, 2))
	s, pushed, taken := q.SinkFor(started(t)), uint64(0), uint64(0)
	for range 2000 {
		s.w.Lock()
		for range random.IntN(8) {
			entry := s.Push()
			if !reflect.ValueOf(*entry).IsZero() {
				t.Fatalf("a new entry has %+v", *entry)
			}
			pushed++
			*entry = Entry{pushed, &Failure{}, 1, 2, 3, 4, 5, []byte{6}, 7}
		}
		s.w.Unlock()
		got := make([]Entry, 1+random.IntN(8))
		switch b := q.Poll(len(got)); {
		case b.IsEmpty():
			got = nil
		case random.IntN(2) == 0:
			got = got[:copy(got, b.Entries(random.IntN(len(got)+1)))]
			b.Take(len(got))
		default:
			n, mayFail := b.Move(got)
			if got = got[:n]; !mayFail {
				t.Fatal("failures were moved as successes")
			}
		}
		for _, entry := range got {
			if taken++; !reflect.DeepEqual(entry, Entry{taken, &Failure{}, 1, 2, 3, 4, 5, []byte{6}, 7}) {
				t.Fatalf("entry %d is %+v", taken, entry)
			}
		}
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
