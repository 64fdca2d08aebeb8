package main

import (
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"info -p t":             "tcp",
		"ping --provider u":     "udp",
		"pingpong -p a":         "auto",
		"check -p ^t":           "^tcp",
		"bench -p tcp,u":        "tcp,udp",
		"bench allreduce -p ud": "udp",
		"check --memory c":      "host cuda", // the shell filters these
		"bench r":               "rate read",
		"bench rate,r":          "rate,read",
		"bench lat r":           "",
		"ping r":                "",
	} {
		stdout, _, status := runLine(t, "__completeNoDesc "+line)
		// The 4 keeps the shell from offering files.
		if got := strings.Join(strings.Fields(stdout), " "); status != 0 || got != strings.TrimSpace(want+" :4") {
			t.Errorf("%s: status %d and %q, want %q", line, status, got, want)
		}
	}
}
