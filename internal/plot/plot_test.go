package plot

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestAxesHaveRoundLabels(t *testing.T) {
	for _, c := range []struct {
		scale  Scale
		values []float64
		want   string
	}{
		{Linear, []float64{0.12, 0.7}, "0,0.1,0.2,0.3,0.4,0.5,0.6,0.7"},
		{Linear, []float64{-3, 30}, "-5,0,5,10,15,20,25,30"},
		{Linear, []float64{0}, "0,1"},
		{Log, []float64{0.13, 1000}, "0.1,1,10,100,1000"},
		{Log, []float64{10}, "10,20,50,100"},
		{Bytes, []float64{1, 16 << 20}, "1 B,8 B,64 B,512 B,4 KiB,32 KiB,256 KiB,2 MiB,16 MiB"},
		{Bytes, []float64{1000}, "512 B,1 KiB"},
	} {
		var labels []string
		for _, tick := range (Axis{Scale: c.scale}).over(c.values).ticks {
			if tick.label != "" {
				labels = append(labels, tick.label)
			}
		}
		if got := strings.Join(labels, ","); got != c.want {
			t.Errorf("%v: got %s, want %s", c.values, got, c.want)
		}
	}
}

func TestSVGPlacesWhatTheAxesHold(t *testing.T) {
	type dot struct {
		X float64 `xml:"cx,attr"`
		Y float64 `xml:"cy,attr"`
	}
	p := Panel{Title: "a < b", X: Axis{Scale: Bytes}, Y: Axis{Scale: Log}, Series: []Series{
		{"c & d", []Point{{0, 5}, {1, 1}, {2, math.NaN()}, {4, 10}, {16, 100}}},
	}}
	var text bytes.Buffer
	if err := SVG(&text, p, p); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Panels []struct {
			Dots  []dot    `xml:"circle"`
			Texts []string `xml:"text"`
		} `xml:"g"`
	}
	if err := xml.Unmarshal(text.Bytes(), &svg); err != nil || len(svg.Panels) != 2 {
		t.Fatalf("%v in\n%s", err, &text)
	}
	for _, got := range svg.Panels {
		if !slices.Equal(got.Dots, []dot{{0, height}, {width / 2, height / 2}, {width, 0}}) ||
			!slices.Contains(got.Texts, "a < b") || !slices.Contains(got.Texts, "c & d") {
			t.Errorf("got %+v", got)
		}
	}
	if SVG(io.Discard) == nil || SVG(io.Discard, Panel{}) == nil {
		t.Error("an empty plot is no error")
	}
}
