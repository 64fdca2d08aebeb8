//go:build !portable

package shm

import (
	"math/rand/v2"
	"testing"
)

func TestFirstLookFollowsTheAnswers(t *testing.T) {
	var v conversation
	random := rand.New(rand.NewPCG(1, 2))
	const answers, jitter = 2000, 100
	for _, cycles := range []int{300, 1200, 0, 800} {
		early, lost := 0, 0
		for i := range 2 * answers {
			took := cycles + random.IntN(jitter)
			if i >= answers && v.hold < took {
				early++
			} else if i >= answers {
				lost += v.hold - took
			}
			v.looked(v.hold >= took)
		}
		if early > answers/4 || lost/answers > jitter {
			t.Errorf("answers after %d cycles: %d of %d looks were early, and the mean loss was %d cycles", cycles, early, answers, lost/answers)
		}
	}
	for range answers {
		v.looked(false)
	}
	if v.hold != maxHold {
		t.Errorf("slow answers put the first look off by %d cycles, want %d", v.hold, maxHold)
	}
}

func TestTwoSidesDoNotPutEachOtherOff(t *testing.T) {
	// On a busy host one answer in four is slow. A side that looks late answers that much later.
	const usual, jitter, slow, answers = 300, 50, 400, 4000
	var (
		random     = rand.New(rand.NewPCG(1, 2))
		sides      = [2]conversation{{received: 8}, {received: 8}}
		late, lost int
	)
	for i := range 2 * answers {
		v, took := &sides[i%2], usual+random.IntN(jitter)+late
		if random.IntN(4) == 0 {
			took += slow
		}
		if late = max(v.hold-took, 0); i >= answers {
			lost += late
		}
		v.looked(v.hold >= took)
	}
	if lost/answers > slow/2 {
		t.Errorf("the first look came %d cycles after the answer on average", lost/answers)
	}
}
