package room

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A guest is a connection that leaves the answer to a proposal to its test.
type guest struct {
	Seat
	busy, fixed bool
	proposed    bool
	proposals   int
}

func (g *guest) MayFree(bool) bool { return !g.fixed }
func (g *guest) IsIdle(bool) bool  { return !g.busy && !g.fixed && !g.proposed }
func (g *guest) ProposeRest(bool)  { g.proposed, g.proposals = true, g.proposals+1 }

// inFullRoom runs a test on a fake clock, with guests that have been used in their order.
func inFullRoom(t *testing.T, size int, test func(t *testing.T, r *Room, guests []guest, answers *[]bool, done func(bool))) {
	synctest.Test(t, func(t *testing.T) {
		r, guests := &Room{Loop: expect.Value(loop.New(nil))(t), Limit: size}, make([]guest, size)
		defer r.Loop.Close()
		for i := range guests {
			r.Add(&guests[i].Seat, &guests[i])
			r.Use(&guests[i].Seat)
		}
		run(r, time.Millisecond)
		var answers []bool
		test(t, r, guests, &answers, func(hasRoom bool) { answers = append(answers, hasRoom) })
	})
}

func run(r *Room, d time.Duration) {
	for range d / time.Millisecond {
		time.Sleep(time.Millisecond)
		r.Loop.Tick()
		r.Loop.Poll()
		r.Loop.RunTimers()
	}
}

func proposals(guests []guest) (n []int) {
	for i := range guests {
		n = append(n, guests[i].proposals)
	}
	return n
}

func TestOneIdleConnectionRestsForEachNewcomerAndTheLeastUsedFirst(t *testing.T) {
	inFullRoom(t, 5, func(t *testing.T, r *Room, guests []guest, answers *[]bool, done func(bool)) {
		guests[1].busy = true
		r.Use(&guests[0].Seat)
		dial := guest{busy: true}
		r.Add(&dial.Seat, &dial)
		r.Hold(&dial.Seat, false, done)
		r.Await(done)
		if run(r, 100*time.Millisecond); !slices.Equal(proposals(guests), []int{0, 0, 1, 1, 0}) || len(*answers) > 0 {
			t.Fatalf("proposals %v, and answers %v", proposals(guests), *answers)
		}
		r.Remove(&guests[2].Seat)
		if run(r, time.Millisecond); !slices.Equal(*answers, []bool{true}) || dial.IsHeld() || r.Links() != 5 {
			t.Fatalf("after one has gone: answers %v, and %d links", *answers, r.Links())
		}
		r.Remove(&guests[3].Seat)
		if run(r, time.Millisecond); !slices.Equal(*answers, []bool{true, true}) {
			t.Errorf("after both have: answers %v", *answers)
		}
	})
}

func TestAConnectionThatStaysOrDawdlesIsPassedOver(t *testing.T) {
	inFullRoom(t, 3, func(t *testing.T, r *Room, guests []guest, _ *[]bool, done func(bool)) {
		r.Await(done)
		run(r, time.Millisecond)
		guests[0].proposed = false
		r.Stay(&guests[0].Seat)
		if run(r, slowRest/2); !slices.Equal(proposals(guests), []int{1, 1, 0}) {
			t.Errorf("after a refusal: %v", proposals(guests))
		}
		if run(r, slowRest); !slices.Equal(proposals(guests), []int{1, 1, 1}) {
			t.Errorf("after no answer: %v", proposals(guests))
		}
	})
}

func TestOurOwnStallCostsNoConnectionAndTurnsNobodyAway(t *testing.T) {
	inFullRoom(t, 3, func(t *testing.T, r *Room, guests []guest, answers *[]bool, done func(bool)) {
		r.Await(done)
		run(r, time.Millisecond)
		time.Sleep(2 * patience)
		if run(r, 2*searchEvery); !slices.Equal(proposals(guests), []int{1, 0, 0}) || len(*answers) > 0 {
			t.Errorf("proposals %v, and answers %v", proposals(guests), *answers)
		}
	})
}

func TestAConnectionThatHasDawdledSinceLongAgoHoldsNobodyUp(t *testing.T) {
	inFullRoom(t, 2, func(t *testing.T, r *Room, guests []guest, _ *[]bool, done func(bool)) {
		r.SpareDescriptor()
		run(r, 2*slowRest)
		r.Await(done)
		if run(r, time.Millisecond); !slices.Equal(proposals(guests), []int{1, 1}) {
			t.Errorf("proposals %v", proposals(guests))
		}
	})
}

func TestNobodyWaitsForEver(t *testing.T) {
	inFullRoom(t, 1, func(t *testing.T, r *Room, guests []guest, answers *[]bool, done func(bool)) {
		guests[0].busy = true
		r.Await(done)
		if run(r, patience-searchEvery); len(*answers) > 0 {
			t.Fatal("a caller is turned away while a connection may yet become idle")
		}
		run(r, 3*searchEvery)
		guests[0].fixed = true
		r.Await(done)
		run(r, time.Millisecond)
		r.Await(done)
		if r.Close(); !slices.Equal(*answers, []bool{false, false, false}) || r.timer.Running() {
			t.Errorf("answers %v", *answers)
		}
	})
}

func TestADialThatLacksADescriptorWaitsForOneLinkFewer(t *testing.T) {
	inFullRoom(t, 3, func(t *testing.T, r *Room, guests []guest, answers *[]bool, done func(bool)) {
		r.Limit = 0
		r.Hold(&guests[2].Seat, true, done)
		if run(r, searchEvery); !guests[0].proposed || len(*answers) > 0 {
			t.Fatalf("proposals %v, and answers %v", proposals(guests), *answers)
		}
		r.Remove(&guests[0].Seat)
		if run(r, time.Millisecond); !slices.Equal(*answers, []bool{true}) {
			t.Errorf("answers %v", *answers)
		}
	})
}
