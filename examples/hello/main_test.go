package main

import (
	"regexp"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/child"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestProgram(t *testing.T) {
	out := expect.Value(child.Command(t, child.Build(t, ".")).Output())(t)
	if !regexp.MustCompile(`^hello, world, by (shm|tcp)\n$`).Match(out) {
		t.Errorf("printed %q", out)
	}
}
