package manual

import (
	"go/types"
	"regexp"
	"strings"
	"testing"
)

func TestMapFromLibfabricNamesWhatExists(t *testing.T) {
	s, tables := loadScope(t), readPage(t, "docs/from-libfabric.md").tables()
	if len(tables) == 0 {
		t.Fatal("the page has no table")
	}
	for _, tab := range tables {
		for _, name := range tab.column(1) {
			if s.lookup(name) == nil {
				t.Errorf("%s: there is no %s", tab.section, name)
			}
		}
	}
}

var (
	selectorPattern = regexp.MustCompile(`^(\w+)(\.[A-Z]\w*)+$`)
	constantPattern = regexp.MustCompile(`^(Err|Cap|Event)[A-Z]\w*$`)
)

// A bare word may be anything, so this takes those that can only be Weft's.
func TestProseNamesWhatExists(t *testing.T) {
	s := loadScope(t)
	ours := func(name string) bool {
		first, _, _ := strings.Cut(name, ".")
		_, isType := s.lookup(first).(*types.TypeName)
		return constantPattern.MatchString(name) || selectorPattern.MatchString(name) && (isType || s.packages[first] != nil)
	}
	for _, p := range allPages(t) {
		if p.name == "docs/architecture.md" { // its names are those of internal packages
			continue
		}
		for i, line := range p.prose {
			for _, name := range spans(line) {
				if ours(name) && s.lookup(name) == nil {
					t.Errorf("%s:%d: there is no %s", p.name, i+1, name)
				}
			}
		}
	}
}
