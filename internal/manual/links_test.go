package manual

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	linkPattern = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns those that GitHub gives the headings of p.
func (p page) anchors() (list []string) {
	seen := make(map[string]int)
	for _, line := range p.prose {
		text, ok := heading(line)
		if !ok {
			continue
		}
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(text), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		list = append(list, anchor)
	}
	return list
}

type link struct {
	line         int
	file, anchor string // the file is named from the root
}

// links returns those that lead into the repository.
func (p page) links() (list []link) {
	for i, line := range p.prose {
		for _, target := range captures(linkPattern, spanPattern.ReplaceAllString(line, "")) {
			switch file, anchor, _ := strings.Cut(target, "#"); {
			case file == "":
				list = append(list, link{i + 1, p.name, anchor})
			case !strings.Contains(file, "://"):
				list = append(list, link{i + 1, path.Join(path.Dir(p.name), file), anchor})
			}
		}
	}
	return list
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range allPages(t) {
		for _, l := range p.links() {
			if _, err := os.Stat(path.Join(root, l.file)); err != nil || strings.HasPrefix(l.file, "..") {
				t.Errorf("%s:%d: the repository has no %s", p.name, l.line, l.file)
			} else if l.anchor != "" && !slices.Contains(readPage(t, l.file).anchors(), l.anchor) {
				t.Errorf("%s:%d: %s has no heading for #%s", p.name, l.line, l.file, l.anchor)
			}
		}
	}
}

func TestREADMELinksEveryPage(t *testing.T) {
	links := readPage(t, "README.md").links()
	for _, p := range allPages(t) {
		if p.name != "README.md" && !slices.ContainsFunc(links, func(l link) bool { return l.file == p.name }) {
			t.Errorf("README.md does not link %s", p.name)
		}
	}
}
