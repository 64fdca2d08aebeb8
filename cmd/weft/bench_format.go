package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
)

// A printer writes each result as it comes.
type printer func(bench.Result) error

func jsonPrinter(w io.Writer) printer {
	enc := json.NewEncoder(w)
	return func(r bench.Result) error { return enc.Encode(r) }
}

// tablePrinter has fixed widths, so that no row waits for the next.
func tablePrinter(w io.Writer) printer {
	const row = "%-9s %-6s %9s %10s %10s %10s %11s %10s\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "provider", "test", "size", "usec", "p50", "p99", "msgs/s", "MB/s")
	fixed := func(x float64, decimals int) string { return strconv.FormatFloat(x, 'f', decimals, 64) }
	return func(r bench.Result) error {
		mean, p50, p99, rate, bandwidth := "-", "-", "-", "-", "-"
		if r.Latency != nil {
			mean, p50, p99 = fixed(r.Mean, 3), fixed(r.P50, 3), fixed(r.P99, 3)
		}
		if r.Throughput != nil {
			rate, bandwidth = fixed(r.MsgsPerSec, 0), fixed(r.MBPerSec, 1)
		}
		fmt.Fprintf(&text, row, r.Provider, r.Test, units.FormatSize(r.Size), mean, p50, p99, rate, bandwidth)
		defer text.Reset()
		_, err := io.WriteString(w, text.String())
		return err
	}
}
