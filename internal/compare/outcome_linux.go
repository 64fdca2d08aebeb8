package main

import (
	"slices"

	"github.com/weft-fabric/weft/internal/testenv/versus"
)

// A target bounds Weft's figure, or with rivals the ratio of that to each of theirs.
type target struct {
	atLeast bool    // more is better
	bound   float64 // of no account if open
	rivals  []column
	open    bool // the row only informs
}

func atMost(bound float64, rivals ...column) target  { return target{false, bound, rivals, false} }
func atLeast(bound float64, rivals ...column) target { return target{true, bound, rivals, false} }

func (t target) worse(x, than float64) bool { return t.atLeast && x < than || !t.atLeast && x > than }

// An outcome has a row's figures by column, index of size, and round.
type outcome struct {
	row
	figures map[column][][]float64
}

// play has the contenders take turns, and another of them go first in each round.
func (r row) play(rounds int, turn func(contender) ([]float64, error)) (outcome, error) {
	o := outcome{r, make(map[column][][]float64)}
	for _, c := range r.contenders {
		o.figures[c.column] = make([][]float64, len(r.sizes))
	}
	if r.untimed() {
		rounds = min(rounds, 3)
	}
	for round := range rounds {
		for i := range r.contenders {
			c := r.contenders[(round+i)%len(r.contenders)]
			figures, err := turn(c)
			if err != nil {
				return o, err
			}
			for size, figure := range figures {
				o.figures[c.column][size] = append(o.figures[c.column][size], figure)
			}
		}
	}
	return o, nil
}

// A standing is what a target bounds, over the rounds, at one size and against one rival.
type standing struct {
	size                int    // an index
	rival               column // empty if the figures are Weft's own
	median, least, most float64
}

func (o outcome) standing(size int, rival column) standing {
	values := slices.Clone(o.figures[weft][size])
	if rival != "" {
		for round, theirs := range o.figures[rival][size] {
			values[round] /= theirs
		}
	}
	return standing{size, rival, versus.Median(values), slices.Min(values), slices.Max(values)}
}

// worst returns the standing with the worst median. Choosing the better rival or the
// worst size in each round instead would only measure the noise.
func (o outcome) worst() standing {
	rivals := o.target.rivals
	if rivals == nil {
		rivals = []column{""}
	}
	worst := o.standing(0, rivals[0])
	for size := range o.sizes {
		for _, rival := range rivals {
			if s := o.standing(size, rival); o.target.worse(s.median, worst.median) {
				worst = s
			}
		}
	}
	return worst
}
