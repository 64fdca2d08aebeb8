// Package plot draws line charts as SVG.
package plot

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"slices"
	"unicode/utf8"
)

// A Panel is one chart.
type Panel struct {
	Title  string
	X, Y   Axis
	Series []Series
}

// A Series is a line through its points, in their order. Series of one name look
// the same in every panel.
type Series struct {
	Name   string
	Points []Point
}

// A Point is left out if an axis has no place for it, as for 0 on a logarithmic one.
type Point struct{ X, Y float64 }

// The layout, in pixels.
const (
	left, top, bottom = 80, 44, 56 // around a panel's frame
	width, height     = 640, 320   // of the frame
	legendGap         = 20
	legendLine        = 18
	legendSample      = 36
	letterWidth       = 8 // generous, since the viewer picks the font
)

// These colors are Okabe and Ito's, which color-blind readers can tell apart.
var (
	colors = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"}
	dashes = []string{"none", "7 3", "2 3", "7 3 2 3"}
)

// SVG writes the panels, one below the other.
func SVG(w io.Writer, panels ...Panel) error {
	if len(panels) == 0 {
		return errors.New("nothing to plot")
	}
	var d drawing
	for _, p := range panels {
		if err := d.panel(p); err != nil {
			return err
		}
	}
	var longest int
	for _, name := range d.names {
		longest = max(longest, utf8.RuneCountInString(name))
	}
	_, err := fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, left+width+2*legendGap+legendSample+longest*letterWidth, d.height, &d.body)
	return err
}

type drawing struct {
	body   bytes.Buffer
	height int      // of the panels so far
	names  []string // of the series so far
}

func (d *drawing) add(format string, args ...any) { fmt.Fprintf(&d.body, format+"\n", args...) }

func (d *drawing) panel(p Panel) error {
	var xs, ys []float64
	p.Series = slices.Clone(p.Series)
	for i := range p.Series {
		s := &p.Series[i]
		s.Points = slices.DeleteFunc(slices.Clone(s.Points), func(pt Point) bool { return !p.X.holds(pt.X) || !p.Y.holds(pt.Y) })
		for _, pt := range s.Points {
			xs, ys = append(xs, pt.X), append(ys, pt.Y)
		}
	}
	if xs == nil {
		return fmt.Errorf("nothing to plot in %q", p.Title)
	}
	x, y := p.X.over(xs), p.Y.over(ys)
	d.add(`<g transform="translate(%d %d)">`, left, d.height+top)
	d.grid(x, y)
	d.add(`<text y="-14" font-size="16" font-weight="bold">%s</text>`, html.EscapeString(p.Title))
	d.add(`<text x="%d" y="%d" text-anchor="middle">%s</text>`, width/2, height+42, html.EscapeString(p.X.Label))
	d.add(`<text transform="translate(-60 %d) rotate(-90)" text-anchor="middle">%s</text>`, height/2, html.EscapeString(p.Y.Label))
	for i, s := range p.Series {
		d.series(s, i, x, y)
	}
	d.add(`</g>`)
	d.height += top + max(height, len(p.Series)*legendLine) + bottom
	return nil
}

func (d *drawing) grid(x, y ruler) {
	shade := func(t tick) string {
		if t.label == "" {
			return "#f0f0f0"
		}
		return "#d4d4d4"
	}
	for _, t := range x.ticks {
		at := width * x.place(t.value)
		if d.add(`<path d="M%.1f 0v%d" stroke="%s"/>`, at, height, shade(t)); t.label != "" {
			d.add(`<text x="%.1f" y="%d" text-anchor="middle">%s</text>`, at, height+20, t.label)
		}
	}
	for _, t := range y.ticks {
		at := height * (1 - y.place(t.value))
		if d.add(`<path d="M0 %.1fh%d" stroke="%s"/>`, at, width, shade(t)); t.label != "" {
			d.add(`<text x="-8" y="%.1f" text-anchor="end">%s</text>`, at+4, t.label)
		}
	}
	d.add(`<rect width="%d" height="%d" fill="none" stroke="#666"/>`, width, height)
}

// series draws s, and its row of the legend.
func (d *drawing) series(s Series, row int, x, y ruler) {
	if !slices.Contains(d.names, s.Name) {
		d.names = append(d.names, s.Name)
	}
	look := slices.Index(d.names, s.Name)
	color, legendY := colors[look%len(colors)], row*legendLine+legendLine/2
	path, verb := fmt.Sprintf("M%d %dh%d", width+legendGap, legendY, legendSample-8), 'M'
	for _, pt := range s.Points {
		px, py := width*x.place(pt.X), height*(1-y.place(pt.Y))
		path, verb = fmt.Sprintf("%s%c%.1f %.1f", path, verb, px, py), 'L'
		d.add(`<circle cx="%.1f" cy="%.1f" r="2.5" fill="%s"/>`, px, py, color)
	}
	d.add(`<path d="%s" fill="none" stroke="%s" stroke-width="2" stroke-dasharray="%s"/>`, path, color, dashes[look/len(colors)%len(dashes)])
	d.add(`<text x="%d" y="%d">%s</text>`, width+legendGap+legendSample, legendY+4, html.EscapeString(s.Name))
}
