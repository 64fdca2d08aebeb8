//go:build !portable

package shm

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestSweepRemovesOnlyRandomNamesOfTheDead(t *testing.T) {
	dir := t.TempDir()
	live := expect.Value(claimName(filepath.Join(dir, ".auto-LIVE")))(t)
	defer live.release()
	for _, name := range []string{".auto-LIVE", ".auto-DEAD", freshName(), "chosen"} {
		for _, suffix := range []string{".lock", ".sock"} {
			expect.OK(t, os.WriteFile(filepath.Join(dir, name+suffix), nil, 0o600))
		}
	}
	sweep(dir)
	var left []string
	for _, entry := range expect.Value(os.ReadDir(dir))(t) {
		left = append(left, entry.Name())
	}
	if want := []string{".auto-LIVE.lock", ".auto-LIVE.sock", "chosen.lock", "chosen.sock"}; !slices.Equal(left, want) {
		t.Errorf("left %q, want %q", left, want)
	}
}
