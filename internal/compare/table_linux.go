package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-fabric/weft/internal/testenv/versus"
)

// A column is the heading under which a contender's figures go.
type column string

const (
	weft      column = "Weft"
	libfabric column = "libfabric"
	ucx       column = "UCX"
	netConn   column = "`net.Conn`"
	bare      column = "Bare Go"
	baseline  column = "Baseline" // the same program, less what the row is about
)

// table returns Markdown, with the columns that some outcome has.
func table(outcomes []outcome) string {
	if len(outcomes) == 0 {
		return ""
	}
	var columns []column
	heads := []string{"Work"}
	for _, c := range []column{weft, libfabric, ucx, netConn, bare, baseline} {
		if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.figures[c] != nil }) {
			columns, heads = append(columns, c), append(heads, string(c))
		}
	}
	heads = append(heads, "Weft's ratio (least to most)", "Target", "Met")
	lines := []string{tableLine(heads), strings.Repeat("|---", len(heads)) + "|\n"}
	for _, o := range outcomes {
		lines = append(lines, tableLine(o.cells(columns)))
	}
	return strings.Join(lines, "")
}

func tableLine(cells []string) string {
	return strings.ReplaceAll("| "+strings.Join(cells, " | ")+" |\n", "  ", " ")
}

func (o outcome) cells(columns []column) []string {
	s := o.worst()
	cells := []string{o.title}
	if o.sweeps() {
		cells[0] += ", worst at " + formatSize(o.sizes[s.size])
	}
	for _, c := range columns {
		var cell string
		if figures := o.figures[c]; figures != nil {
			cell = o.unit.format(versus.Median(figures[s.size]))
		}
		cells = append(cells, cell)
	}
	ratio, symbol := "", o.unit.symbol
	if s.rival != "" {
		ratio, symbol = fmt.Sprintf("%s × %s (%s to %s)", rounded(s.median), s.rival, rounded(s.least), rounded(s.most)), "×"
	}
	if o.target.open {
		return append(cells, ratio, "", "")
	}
	sign, met := "≤", "yes"
	if o.target.atLeast {
		sign = "≥"
	}
	if o.target.worse(s.median, o.target.bound) {
		met = "**no**"
	}
	return append(cells, ratio, fmt.Sprintf("%s %.3g %s", sign, o.target.bound, symbol), met)
}
