package soak

import (
	"slices"
	"testing"
)

func TestLedgerHoldsArrivalsAgainstFates(t *testing.T) {
	const abort = 0x80
	for name, c := range map[string]struct {
		before []uint8 // the closing
		fates  fates
		after  []uint8
		want   []Kind
	}{
		"all":                    {[]uint8{0, 1, 31}, fates{sent: 1<<31 | 3}, nil, nil},
		"canceled":               {[]uint8{1, 2 | abort, 4}, fates{sent: 16, maybe: 14}, nil, nil},
		"first missing":          {[]uint8{1}, fates{sent: 3}, nil, []Kind{Lost}},
		"last missing":           {[]uint8{0}, fates{sent: 3}, nil, []Kind{Lost}},
		"aborted but sent":       {[]uint8{abort}, fates{sent: 1}, nil, []Kind{Lost}},
		"twice":                  {[]uint8{0, 1, 0}, fates{sent: 3}, nil, []Kind{Repeated}},
		"canceled, twice":        {[]uint8{0, 0}, fates{maybe: 1}, nil, []Kind{Repeated}},
		"again after the close":  {[]uint8{0}, fates{sent: 1}, []uint8{0}, []Kind{Repeated}},
		"swapped":                {[]uint8{1, 0}, fates{sent: 3}, nil, []Kind{Reordered}},
		"passed by the close":    {nil, fates{maybe: 1}, []uint8{0}, []Kind{Reordered}},
		"said to have no effect": {[]uint8{0}, fates{}, nil, []Kind{Corrupt}},
	} {
		var got []Kind
		l := ledger{fault: func(kind Kind, _ string) { got = append(got, kind) }}
		for _, index := range c.before {
			l.enter(stamp{index: index &^ abort}, index&abort != 0)
		}
		l.close(stamp{index: closing}, fatesOf(c.fates.data()))
		for _, index := range c.after {
			l.enter(stamp{index: index}, false)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
