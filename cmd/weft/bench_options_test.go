package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// The command itself checks the payloads and their number.
func TestBenchOptionsCombine(t *testing.T) {
	testenv.ClearEnv(t)
	for _, flags := range []string{
		"--blocking", "--bidir", "--verify", "--peers 3", "--working-set 1m", "--idle-peers 5 --unmatched 10k",
		"--blocking --bidir --verify", "--blocking --peers 3 --verify", "--bidir --peers 5 --verify --working-set 1m --alloc --unmatched 3",
	} {
		t.Run(flags, func(t *testing.T) {
			if lines := benchLines(t, "lat,bw -S 0,8,70k -I 150 "+flags); len(lines) != 6*len(weft.Providers()) {
				t.Errorf("got %+v", lines)
			}
		})
	}
}

func TestBenchPrintsASweepAsCSVAndPlotsIt(t *testing.T) {
	testenv.ClearEnv(t)
	file := filepath.Join(t.TempDir(), "sweep.svg")
	text := startWeft(t, "bench -p tcp -S 3:16 --time 1ms --csv --plot "+file).succeeds()
	var got []string
	for _, row := range expect.Value(csv.NewReader(strings.NewReader(text)).ReadAll())(t) {
		if got = append(got, row[1]+" "+row[2]); (row[4] == "") != (row[1] == "bw") || (row[9] == "") != (row[1] == "lat") {
			t.Errorf("row %q", row)
		}
	}
	if strings.Join(got, ",") != "test size,lat 3,lat 4,lat 8,lat 16,bw 3,bw 4,bw 8,bw 16" {
		t.Errorf("printed\n%s", text)
	}
	if svg := string(expect.Value(os.ReadFile(file))(t)); !strings.Contains(svg, ">tcp lat<") || !strings.Contains(svg, ">tcp bw<") {
		t.Errorf("drew\n%s", svg)
	}
}

func TestBenchRefusesBadOptions(t *testing.T) {
	testenv.ClearEnv(t)
	for flags, want := range map[string]string{
		"--peers lots": `--peers: "lots"`, "--time soon": `--time: "soon"`, "-S 4k:8": "backwards", "write --bidir": "write takes none of",
		"--csv --json": "csv", "--listen --verify": "verify", "-I 5 --time 1s": "time", "--plot " + filepath.Join(t.TempDir(), "no", "x.svg"): "--plot",
	} {
		startWeft(t, "bench "+flags).failsWith(want)
	}
}
