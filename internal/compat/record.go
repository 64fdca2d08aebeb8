// Package compat has tests hold what Weft keeps compatible against records: text
// files with one promise to a line.
package compat

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// Check fails t unless the file has just these lines. Under .ci/record it adds
// those that are new, but still fails for those that have gone.
func Check(t testing.TB, file string, lines []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		expect.OK(t, err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(recorded, lines); gone != nil {
		t.Errorf("a breaking change: these lines of %s no longer hold:\n%s", file, strings.Join(gone, "\n"))
	}
	switch added := without(lines, recorded); {
	case added == nil:
	case os.Getenv("WEFT_TEST_RECORD") == "1":
		all := slices.Compact(slices.Sorted(slices.Values(append(recorded, added...))))
		expect.OK(t, os.MkdirAll(filepath.Dir(file), 0o777))
		expect.OK(t, os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o666))
	default:
		t.Errorf("%s lacks these lines; run .ci/record to keep them for good:\n%s", file, strings.Join(added, "\n"))
	}
}

func without(lines, others []string) (rest []string) {
	for _, line := range lines {
		if !slices.Contains(others, line) {
			rest = append(rest, line)
		}
	}
	return rest
}
