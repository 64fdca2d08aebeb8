package units

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

const limit = 1 << 30

func TestParseSizes(t *testing.T) {
	for text, want := range map[string][]int{
		"0": {0}, "64B": {64}, " 64 bytes ": {64}, "4k": {4096}, "4 KiB": {4096}, "1.5K": {1536}, ".5m": {512 << 10},
		"1MiB": {1 << 20}, "1 MB": {1 << 20}, "1\u00a0mb": {1 << 20}, "1Gi": {1 << 30}, "1e3": {1000}, "1.1k": {1126},
		"65_536": {65536}, "65 536": {65536}, "4,096": {4096}, "1,048,576": {1 << 20},
		"64,128": {64, 128}, "8, 4k ,1MiB,": {8, 4096, 1 << 20}, "8,0": {8, 0},
		"0:4": {0, 1, 2, 4}, "3 - 10, 1k": {3, 4, 8, 10, 1024}, "2k:2KiB": {2048},
	} {
		if got, err := ParseSizes(text, limit); err != nil || !slices.Equal(got, want) {
			t.Errorf("ParseSizes(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "k", "-1", "1.5", "1.000", "4q", "4kk", "4ib", "2g", "1e999", "1..2k", "8 16", "8,4,096k", "8:4", "8:", ":8", "nan"} {
		if got, err := ParseSizes(text, limit); err == nil || !strings.Contains(err.Error(), strconv.Quote(text)) {
			t.Errorf("ParseSizes(%q) = %v, %v; want an error that names it", text, got, err)
		}
	}
}

func TestParseCount(t *testing.T) {
	for text, want := range map[string]int{
		"1": 1, " 12 ": 12, "1e6": 1e6, "2.5E3": 2500, "10k": 1e4, "1.5 M": 15e5, "1,000": 1000, "1_000": 1000, "1,500,000": 15e5,
	} {
		if got, err := ParseCount(text, limit); err != nil || got != want {
			t.Errorf("ParseCount(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "0", "-5", "1.5", "1.000", "1,5", "1,5k", "1KiB", "2g", "many"} {
		if got, err := ParseCount(text, limit); err == nil || !strings.Contains(err.Error(), strconv.Quote(text)) {
			t.Errorf("ParseCount(%q) = %v, %v; want an error that names it", text, got, err)
		}
	}
}

func TestFormatSizeReadsBack(t *testing.T) {
	for _, n := range []int{0, 1, 1023, 1024, 1536, 3 << 20, limit} {
		if got, err := ParseSize(FormatSize(n), limit); err != nil || got != n {
			t.Errorf("%d is written %q and read as %d, %v", n, FormatSize(n), got, err)
		}
	}
}
