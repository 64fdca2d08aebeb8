package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft-fabric/weft/internal/plot"
	"github.com/weft-fabric/weft/internal/testenv/versus"
)

// plot draws a sweep's medians, and below them the ratios, which a logarithmic scale hides.
func (o outcome) plot(dir string) error {
	curve := func(c column, y func(size int) float64) plot.Series {
		s := plot.Series{Name: string(c)}
		for i, size := range o.sizes {
			s.Points = append(s.Points, plot.Point{X: float64(size), Y: y(i)})
		}
		return s
	}
	x, rival := plot.Axis{Label: "message size", Scale: plot.Bytes}, o.target.rivals[0]
	figures := plot.Panel{Title: strings.ReplaceAll(o.title, "`", ""), X: x, Y: plot.Axis{Label: o.unit.symbol, Scale: plot.Log}}
	ratios := plot.Panel{Title: "The same, relative to " + string(rival), X: x, Y: plot.Axis{Label: "median ratio"}}
	for _, c := range o.contenders {
		figures.Series = append(figures.Series, curve(c.column, func(size int) float64 { return versus.Median(o.figures[c.column][size]) }))
	}
	ratios.Series = []plot.Series{
		curve(weft, func(size int) float64 { return o.standing(size, rival).median }),
		curve(rival, func(int) float64 { return 1 }),
	}
	var svg bytes.Buffer
	if err := plot.SVG(&svg, figures, ratios); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, strings.ReplaceAll(o.name, "/", "-")+".svg"), svg.Bytes(), 0o666)
}
