package units

import (
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for want, texts := range map[time.Duration][]string{
		10 * time.Minute:       {"10m", "600", " 10 Min ", "10 minutes", "10mins", "600 secs"},
		90 * time.Minute:       {"1.5h", "1h30m", "1 hour 30 min"},
		48 * time.Hour:         {"2d", "48hrs"},
		500 * time.Millisecond: {"0.5", ".5s", "500ms"},
		0:                      {"", "0", "0s", "-1m", "soon", "1h30", "10:00", "1,5h", "1.000", "10 months", "1e3", "999999d"},
	} {
		for _, text := range texts {
			if got, err := ParseDuration(text); got != want || (err != nil) != (want == 0) {
				t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
			}
		}
	}
}
