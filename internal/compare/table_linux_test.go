package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// replay plays three rounds of r, with figures by column, round and size. It also returns the order of the turns.
func replay(t *testing.T, r row, figures map[column][][]float64) (o outcome, order []column) {
	o = expect.Value(r.play(3, func(c contender) ([]float64, error) {
		round := len(order) / len(r.contenders)
		order = append(order, c.column)
		return figures[c.column][round], nil
	}))(t)
	return o, order
}

func TestTable(t *testing.T) {
	lat, order := replay(t, newRow("", "latency", pingPong("tcp"), microseconds, atMost(0.9, libfabric, ucx), bench, fabric, perftest),
		map[column][][]float64{weft: {{8}, {9}, {30}}, libfabric: {{16}, {6}, {60}}, ucx: {{10}, {9}, {40}}})
	if want := []column{weft, libfabric, ucx, libfabric, ucx, weft, ucx, weft, libfabric}; !slices.Equal(order, want) {
		t.Errorf("the turns were %v, want %v", order, want)
	}
	sweep, _ := replay(t, newRow("", "sweep", work{transport: "shm", sizes: []int{1, 2 * kib, mib}}, bandwidth, atLeast(1, libfabric), bench, fabric),
		map[column][][]float64{weft: {{1, 3, 9}, {4, 2, 9}, {4, 5, 9}}, libfabric: {{4, 4, 3}, {2, 4, 3}, {2, 4, 3}}})
	memory, _ := replay(t, newRow("", "memory", pingPong("tcp"), inBytes, atMost(64), weftLoop),
		map[column][][]float64{weft: {{64}, {63}, {70}}})
	got := table([]outcome{lat, sweep, memory})
	want := `| Work | Weft | libfabric | UCX | Weft's ratio (least to most) | Target | Met |
|---|---|---|---|---|---|---|
| ~tcp~, latency | 9.00 µs | 16.0 µs | 10.0 µs | 0.800 × UCX (0.750 to 1.00) | ≤ 0.9 × | yes |
| ~shm~, sweep, worst at 2 KiB | 3.00 GB/s | 4.00 GB/s | | 0.750 × libfabric (0.500 to 1.25) | ≥ 1 × | **no** |
| ~tcp~, memory | 64.0 B | | | | ≤ 64 B | yes |
`
	if want = strings.ReplaceAll(want, "~", "`"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestReadingFigures(t *testing.T) {
	got := expect.Value(bandwidth.read([]byte(`{"test":"bw","size":1000,"msgs_per_sec":2e6}`), []int{1000}))(t)
	if !slices.Equal(got, []float64{2}) {
		t.Errorf("got %v GB/s, want 2", got)
	}
	// None of these may pass for no allocations.
	for _, out := range []string{"", "failed\n", `{"size":8}`, `{"size":8,"allocs_per_msg":null}`, `{"size":9,"allocs_per_op":0}`} {
		if got, err := allocations.read([]byte(out), []int{8}); err == nil {
			t.Errorf("%q reads as %v", out, got)
		}
	}
}

func TestChoosingNoRowListsThem(t *testing.T) {
	if _, err := choose("verbs"); err == nil || !strings.Contains(err.Error(), "udp/sweep-bw") {
		t.Errorf("got %v", err)
	}
}
