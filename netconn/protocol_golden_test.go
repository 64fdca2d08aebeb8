package netconn

import "testing"

// Changing any of these calls for a new greeting.
func TestProtocolHasItsGoldenValues(t *testing.T) {
	if greeting != "netconn/1" {
		t.Errorf("the greeting is %q", greeting)
	}
	for name, c := range map[string]struct{ got, want uint64 }{
		"data":          {tagData, 0},
		"end":           {tagEnd, 0x4000_0000_0000_0000},
		"segment":       {tagSegment, 0x8000_0000_0000_0000},
		"messages":      {tagMessages, 0xc000_0000_0000_0000},
		"number":        {numberMask, 0x3fff_ffff_ffff_ffff},
		"segments":      {segments, 4},
		"first segment": {firstSegment, 16384},
		"first credit":  {maxMessages, 4096},
	} {
		if c.got != c.want {
			t.Errorf("%s: %#x, want %#x", name, c.got, c.want)
		}
	}
}
