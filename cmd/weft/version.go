package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// .ci/release sets these through the linker, since an archive may be made before its tag.
var releaseVersion, releaseCommit, releaseDirty string

// A build says what a program was made from, and for what.
type build struct {
	Version string `json:"version"`
	Commit  string `json:"commit,omitempty"`
	Dirty   bool   `json:"dirty"`
	Go      string `json:"go"`
	OS      string `json:"os"`
	Arch    string `json:"arch"`
}

func newVersionCommand(out *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Tell which build this is",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			out.say("weft version %s", thisBuild())
			emit(out, thisBuild())
		},
	}
	cmd.Flags().BoolVar(&out.json, "json", false, "print a JSON object")
	return cmd
}

func thisBuild() build {
	b := build{Version: releaseVersion, Commit: releaseCommit, Dirty: releaseDirty == "true"}
	if info, ok := debug.ReadBuildInfo(); ok && b.Version == "" {
		b = recordedBuild(info)
	}
	b.Version = cmp.Or(b.Version, "devel")
	b.Go, b.OS, b.Arch = runtime.Version(), runtime.GOOS, runtime.GOARCH
	return b
}

// recordedBuild returns what the go command has noted of the source.
func recordedBuild(info *debug.BuildInfo) (b build) {
	if info.Main.Version != "(devel)" {
		b.Version = strings.TrimSuffix(info.Main.Version, "+dirty")
	}
	for _, s := range info.Settings {
		switch s.Key {
		case "vcs.revision":
			b.Commit = s.Value
		case "vcs.modified":
			b.Dirty = s.Value == "true"
		}
	}
	return b
}

func (b build) String() string {
	var source string
	if b.Dirty {
		source = fmt.Sprintf(" (commit %.12s, dirty)", b.Commit)
	} else if b.Commit != "" {
		source = fmt.Sprintf(" (commit %.12s)", b.Commit)
	}
	return fmt.Sprintf("%s%s %s %s/%s", b.Version, source, b.Go, b.OS, b.Arch)
}
