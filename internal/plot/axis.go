package plot

import (
	"math"
	"slices"
	"strconv"
)

// An Axis takes its range from the points.
type Axis struct {
	Label string
	Scale Scale
}

// A Scale is a way to lay out an axis.
type Scale int

// The scales.
const (
	Linear Scale = iota // includes zero
	Log                 // in powers of ten
	Bytes               // in powers of two, marked as 64 B or 4 KiB
)

// maxLabels is as many as fit along a frame.
const maxLabels = 10

// A ruler is an axis whose range is known: from its first tick to its last.
type ruler struct {
	scale Scale
	ticks []tick
}

type tick struct {
	value float64
	label string // empty for a minor one
}

func (a Axis) holds(v float64) bool {
	return !math.IsNaN(v) && !math.IsInf(v, 0) && (a.Scale == Linear || v > 0)
}

func (a Axis) over(values []float64) ruler {
	low, high := slices.Min(values), slices.Max(values)
	switch a.Scale {
	case Log:
		return ruler{Log, decimalTicks(low, high)}
	case Bytes:
		return ruler{Bytes, binaryTicks(low, high)}
	}
	return ruler{Linear, linearTicks(min(low, 0), max(high, 0))}
}

// place returns how far along the ruler v is, from 0 to 1.
func (r ruler) place(v float64) float64 {
	low, high := r.ticks[0].value, r.ticks[len(r.ticks)-1].value
	if r.scale != Linear {
		v, low, high = math.Log(v), math.Log(low), math.Log(high)
	}
	return (v - low) / (high - low)
}

// enclose returns two different integers that have low and high between them.
func enclose(low, high float64) (first, last int) {
	const slack = 1e-9 // for the rounding of logarithms
	first = int(math.Floor(low + slack))
	return first, max(int(math.Ceil(high-slack)), first+1)
}

func linearTicks(low, high float64) (ticks []tick) {
	step := 1.0
	if least := high/(maxLabels-2) - low/(maxLabels-2); least > 0 {
		power := math.Pow(10, math.Floor(math.Log10(least)))
		for _, factor := range []float64{1, 2, 5, 10} {
			if step = factor * power; step >= least {
				break
			}
		}
	}
	first, last := enclose(low/step, high/step)
	for i := first; i <= last; i++ {
		ticks = append(ticks, tick{float64(i) * step, decimal(float64(i) * step)})
	}
	return ticks
}

func decimalTicks(low, high float64) (ticks []tick) {
	first, last := enclose(math.Log10(low), math.Log10(high))
	every := (last-first)/maxLabels + 1
	for power := first; power < last; power++ {
		for digit := 1; digit <= 9; digit++ {
			t := tick{value: float64(digit) * math.Pow10(power)}
			if digit == 1 && (last-power)%every == 0 || (digit == 2 || digit == 5) && 3*(last-first) < maxLabels {
				t.label = decimal(t.value)
			}
			ticks = append(ticks, t)
		}
	}
	return append(ticks, tick{math.Pow10(last), decimal(math.Pow10(last))})
}

func binaryTicks(low, high float64) (ticks []tick) {
	first, last := enclose(math.Log2(low), math.Log2(high))
	every := (last-first)/maxLabels + 1
	units := []string{" B", " KiB", " MiB", " GiB", " TiB"}
	for power := first; power <= last; power++ {
		t := tick{value: math.Ldexp(1, power)}
		if (power-first)%every == 0 {
			unit := min(max(power/10, 0), len(units)-1)
			t.label = decimal(math.Ldexp(1, power-10*unit)) + units[unit]
		}
		ticks = append(ticks, t)
	}
	return ticks
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) }
