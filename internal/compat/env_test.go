package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestRecordOfEnvironment(t *testing.T) {
	var lines []string
	for _, s := range weft.Settings() {
		lines = append(lines, "weft "+s.Name)
	}
	// These two export no list, so their variables are found as quoted names.
	quoted := regexp.MustCompile(`"([A-Z][A-Z_]{3,})"`)
	for _, dir := range []string{"job", "cmd/libweft-fi"} {
		for _, file := range expect.Value(filepath.Glob("../../" + dir + "/*.go"))(t) {
			if strings.HasSuffix(file, "_test.go") {
				continue
			}
			for _, match := range quoted.FindAllSubmatch(expect.Value(os.ReadFile(file))(t), -1) {
				lines = append(lines, dir+" "+string(match[1]))
			}
		}
	}
	Check(t, "testdata/environment.txt", lines)
}
