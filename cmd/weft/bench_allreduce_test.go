package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

type allreduceLine struct {
	Provider           string
	Ranks, Size, Count int
	Usec               float64
}

func allreduceLines(t testing.TB, output string) (lines []allreduceLine) {
	t.Helper()
	for text := range strings.Lines(output) {
		var line allreduceLine
		if err := json.Unmarshal([]byte(text), &line); err != nil || line.Usec <= 0 {
			t.Fatalf("%v in %s", err, output)
		}
		lines = append(lines, line)
	}
	return lines
}

// underMPIExec runs a command that starts with mpiexec's options.
func underMPIExec(t testing.TB, command ...string) []allreduceLine {
	t.Helper()
	mpiexec, _ := testenv.MPICH(t)
	cmd := testenv.Isolated(expect.Context(t), t, slices.Concat(mpiexec, command)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), mainVar+"=1", "GORACE=atexit_sleep_ms=0"), os.Stderr
	return allreduceLines(t, string(expect.Value(cmd.Output())(t)))
}

func TestAllreduceUnderMPIExec(t *testing.T) {
	var got []string
	self := expect.Value(os.Executable())(t)
	for _, l := range underMPIExec(t, "-n", "3", self, "bench", "allreduce", "-p", "tcp,shm", "-S", "0,5,100k", "-I", "7", "--mapped", "--json") {
		got = append(got, fmt.Sprint(l.Provider, l.Ranks, l.Size, l.Count))
	}
	if want := []string{"tcp3 0 7", "tcp3 5 7", "tcp3 102400 7", "shm3 0 7", "shm3 5 7", "shm3 102400 7"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAllreduceByVariables(t *testing.T) {
	port := testenv.Port(t)
	rank := func(rank, size int, flags string) *process {
		return startWeft(t, "bench allreduce -I 10 "+flags,
			fmt.Sprint("RANK=", rank), fmt.Sprint("WORLD_SIZE=", size), "MASTER_ADDR=127.0.0.1", "MASTER_PORT="+port)
	}
	second, first := rank(1, 2, ""), rank(0, 2, "")
	if row := strings.Fields(first.succeeds()); len(row) != 11 || !slices.Equal(row[5:8], []string{"auto", "allreduce", "2"}) {
		t.Errorf("rank 0 printed %q", row)
	}
	if text := second.succeeds(); text != "" {
		t.Errorf("rank 1 printed %q", text)
	}
	second, first = rank(1, 2, "-S 16"), rank(0, 2, "")
	first.failsWith("allreduce of 1 float64")
	second.failsWith("allreduce of 2 float64")
	if text := first.stderr.String() + second.stderr.String(); !strings.Contains(text, "differs in length") {
		t.Errorf("neither rank names the cause in %q", text)
	}
	rank(0, 3, "--timeout 50ms").failsWith("ranks 1-2 never arrived")
	rank(2, 2, "").failsWith(`RANK is "2"`)
	startWeft(t, "bench lat,allreduce").failsWith("runs by itself")
}

// BenchmarkAllreduceAgainstMPICH takes turns with MPICH, on two ranks that have a
// core each, and reports medians. An iteration is a round, so use -benchtime 11x or more.
func BenchmarkAllreduceAgainstMPICH(b *testing.B) {
	_, options := testenv.MPICH(b)
	program := testenv.Compile(b, "gcc", append([]string{"-O2", "testdata/allreduce/allreduce.c"}, options...)...)
	self := expect.Value(os.Executable())(b)
	usec := func(b *testing.B, command ...string) float64 {
		return underMPIExec(b, append([]string{"-n", "2", "-bind-to", "user:0,1"}, command...)...)[0].Usec
	}
	for _, work := range []struct{ size, count int }{
		{8, 50_000}, {256, 50_000}, {4 << 10, 20_000}, {32 << 10, 4000}, {64 << 10, 2000}, {256 << 10, 600}, {4 << 20, 40}, {64 << 20, 4},
	} {
		size, count := strconv.Itoa(work.size), strconv.Itoa(work.count)
		b.Run(size, func(b *testing.B) {
			var ours, mapped, theirs, ratios, mappedRatios []float64
			for b.Loop() {
				w, m := usec(b, self, "bench", "allreduce", "--json", "-S", size, "-I", count), usec(b, program, size, count)
				r := usec(b, self, "bench", "allreduce", "--json", "--mapped", "-S", size, "-I", count)
				mapped, mappedRatios = append(mapped, r), append(mappedRatios, r/m)
				ours, theirs, ratios = append(ours, w), append(theirs, m), append(ratios, w/m)
			}
			b.Logf("ratios: %.2f", ratios)
			for unit, values := range map[string][]float64{"weft-usec": ours, "mpich-usec": theirs, "ratio": ratios, "mapped-usec": mapped, "mapped-ratio": mappedRatios} {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
