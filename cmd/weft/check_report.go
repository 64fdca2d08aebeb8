package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/check"
)

type tally struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// A caseLine is a case and its result, for JSON.
type caseLine struct {
	Name     string `json:"case"`
	Provider string `json:"provider"`
	*check.Case
	check.Result
}

// A checkReport prints results as they come: all as JSON, or else the failures.
type checkReport struct {
	*console
	total        tally
	firstFailure string

	// Of the provider whose turn it is.
	provider string
	path     weft.Path
	began    time.Time
	cases    []*check.Case
	done     int
	skips    map[string]int // by reason
}

func (r *checkReport) begin(provider string, cases []*check.Case) {
	r.provider, r.path, r.began, r.cases, r.done, r.skips = provider, weft.Path{}, time.Now(), cases, 0, map[string]int{}
	r.progress("%s: connecting", provider)
}

func (r *checkReport) add(c *check.Case, result check.Result) {
	if r.record(c, result); result.Outcome == check.Failed {
		r.firstFailure = cmp.Or(r.firstFailure, c.Name(r.provider))
		r.say("FAIL %s: %s", c.Name(r.provider), unprefixed(result.Reason))
	}
	r.done++
	r.progress("%s: %d of %d, %d failed: %s", r.provider, r.done, len(r.cases), r.total.Failed, c.Operation)
}

func (r *checkReport) record(c *check.Case, result check.Result) {
	switch result.Outcome {
	case check.Passed:
		r.total.Passed++
	case check.Failed:
		r.total.Failed++
	case check.Skipped:
		r.total.Skipped++
		r.skips[result.Reason]++
	}
	emit(r.console, caseLine{c.Name(r.provider), r.provider, c, result})
}

// end closes a provider's turn. The cases that are left, because of err, fail.
func (r *checkReport) end(err error) {
	if left := r.cases[r.done:]; len(left) > 0 {
		why := explain(err)
		for _, c := range left {
			r.record(c, check.Result{Outcome: check.Failed, Reason: "not run: " + why})
		}
		r.say("FAIL %s: %d cases not run: %s", r.provider, len(left), why)
	}
	for _, reason := range slices.Sorted(maps.Keys(r.skips)) {
		r.say("SKIP %s: %d cases: %s", r.provider, r.skips[reason], reason)
	}
	if r.done == 0 {
		return
	}
	line := fmt.Sprintf("%s: %d of %d cases in %.1f s", r.provider, r.done, len(r.cases), time.Since(r.began).Seconds())
	if r.path.Provider != r.provider && r.path.Provider != "" {
		line += ", over " + r.path.Provider
	}
	if r.path.PassedOver != "" {
		line += " (" + r.path.PassedOver + ")"
	}
	r.say("%s", line)
}

// finish prints the totals, and fails the command if a case has.
func (r *checkReport) finish(memory, host string) {
	if memory != "" {
		memory = "--memory " + memory + " "
	}
	if r.firstFailure != "" {
		r.say("%s", strings.TrimSpace("To repeat a case: weft check "+memory+"--run "+r.firstFailure+" "+quote(host)))
	}
	r.say("%d passed, %d failed, %d skipped", r.total.Passed, r.total.Failed, r.total.Skipped)
	emit(r.console, r.total)
	r.failed = r.total.Failed > 0
}
