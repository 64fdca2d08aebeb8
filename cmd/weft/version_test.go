package main

import (
	"encoding/json"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
)

func TestVersionInEachForm(t *testing.T) {
	text, _, _ := runLine(t, "version --json")
	var b build
	if err := json.Unmarshal([]byte(text), &b); err != nil || b.Version == "" || b.Go != runtime.Version() || b.OS != runtime.GOOS || b.Arch != runtime.GOARCH {
		t.Fatalf("%q: %v", text, err)
	}
	for _, line := range []string{"version", "--version"} {
		if got, _, status := runLine(t, line); status != 0 || got != "weft version "+b.String()+"\n" {
			t.Errorf("%s: status %d and %q, want %v", line, status, got, b)
		}
	}
}

func TestRecordedBuild(t *testing.T) {
	vcs := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: modified}}
	}
	for want, info := range map[string]debug.BuildInfo{
		"":                                    {Main: debug.Module{Version: "(devel)"}},
		"v1.2.3":                              {Main: debug.Module{Version: "v1.2.3"}},
		"v1.2.3 (commit 0123456789ab)":        {Main: debug.Module{Version: "v1.2.3"}, Settings: vcs("false")},
		"v1.2.3 (commit 0123456789ab, dirty)": {Main: debug.Module{Version: "v1.2.3+dirty"}, Settings: vcs("true")},
	} {
		if got := strings.TrimRight(recordedBuild(&info).String(), " /"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
