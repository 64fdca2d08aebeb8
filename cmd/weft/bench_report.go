package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
	"github.com/weft-fabric/weft/internal/plot"
)

// tableRow has fixed widths, so that no row waits for the next.
func tableRow(r bench.Result) (heading, row string) {
	heading = "provider  test        size       usec        p50        p99      p99.9      msgs/s       MB/s"
	row = fmt.Sprintf("%-9s %-6s %9s", r.Provider, r.Test, units.FormatSize(r.Size))
	if r.Latency != nil {
		row += fmt.Sprintf(" %10.3f %10.3f %10.3f %10.3f           -          -", r.Mean, r.P50, r.P99, r.P999)
	} else {
		row += fmt.Sprintf("          -          -          -          - %11.0f %10.1f", r.MsgsPerSec, r.MBPerSec)
	}
	if r.Path == nil {
		return heading, row
	}
	baseline, path := "          - -            -", cmp.Or(r.Path.Device, "-")
	if b := r.Baseline; b != nil {
		baseline = fmt.Sprintf(" %10.1f %-8s %5.2f", b.MBPerSec, b.Of, b.Ratio)
	}
	if r.Path.Staged != "" {
		path += " (" + r.Path.Staged + ")"
	}
	return heading + "   baseline of       ratio  path", row + baseline + "  " + path
}

// csvRow has a column for each figure of the JSON but post_usec, under the same name. Those
// of device memory come last, and only with it.
func csvRow(r bench.Result) (heading, row string) {
	cells := func(figures ...float64) (text string) {
		for _, x := range figures {
			text += "," + strconv.FormatFloat(x, 'f', -1, 64)
		}
		return text
	}
	heading = "provider,test,size,count,usec,p50_usec,p90_usec,p99_usec,p999_usec,msgs_per_sec,mb_per_sec,allocs_per_msg"
	row = fmt.Sprintf("%s,%s,%d,%d", r.Provider, r.Test, r.Size, r.Count)
	if r.Latency != nil {
		row += cells(r.Mean, r.P50, r.P90, r.P99, r.P999) + ",," + cells(r.AllocsPerMsg)
	} else {
		row += ",,,,," + cells(r.MsgsPerSec, r.MBPerSec, r.AllocsPerMsg)
	}
	if r.Path == nil {
		return heading, row
	}
	baseline := ",,"
	if b := r.Baseline; b != nil {
		baseline = b.Of + cells(b.MBPerSec, b.Ratio)
	}
	return heading + ",path,baseline_of,baseline_mb_per_sec,baseline_ratio", row + "," + r.Path.Device + "," + baseline
}

// tryWriting finds a bad name before the work is done, and leaves the file as it was.
func tryWriting(name string) error {
	_, absent := os.Lstat(name)
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if err := f.Close(); err != nil || absent == nil {
		return err
	}
	return os.Remove(name)
}

// draw plots the results, if there are any, with a line for each provider and test.
func draw(file string, results []bench.Result) error {
	size := plot.Axis{Label: "size", Scale: plot.Bytes}
	panels := []plot.Panel{
		{Title: "Latency", X: size, Y: plot.Axis{Label: "µs", Scale: plot.Log}},
		{Title: "Bandwidth", X: size, Y: plot.Axis{Label: "MB/s"}},
	}
	for _, r := range results {
		if name := r.Provider + " " + r.Test; r.Latency != nil {
			extend(&panels[0], name, plot.Point{X: float64(r.Size), Y: r.Mean})
		} else {
			extend(&panels[1], name, plot.Point{X: float64(r.Size), Y: r.MBPerSec})
		}
	}
	if panels = slices.DeleteFunc(panels, func(p plot.Panel) bool { return p.Series == nil }); len(panels) == 0 {
		return nil
	}
	var svg bytes.Buffer
	if err := plot.SVG(&svg, panels...); err != nil {
		return err
	}
	return os.WriteFile(file, svg.Bytes(), 0o666)
}

func extend(panel *plot.Panel, name string, p plot.Point) {
	if len(panel.Series) == 0 || panel.Series[len(panel.Series)-1].Name != name {
		panel.Series = append(panel.Series, plot.Series{Name: name})
	}
	s := &panel.Series[len(panel.Series)-1]
	at, _ := slices.BinarySearchFunc(s.Points, p, func(a, b plot.Point) int { return int(a.X - b.X) })
	s.Points = slices.Insert(s.Points, at, p)
}
