package pmi

import (
	"fmt"
	"regexp"
	"strings"
)

// maxLine bounds an answer. Servers hold values of 1,024 bytes.
const maxLine = 8 << 10

// An answer is the attributes of a line such as "cmd=get_result rc=0 value=x".
type answer map[string]string

// parse reads a line. Words with no "=" go on with the value before them, as
// those of an error message do.
func parse(line string) (answer, error) {
	a, last := make(answer), ""
	for word := range strings.FieldsSeq(line) {
		if key, value, ok := strings.Cut(word, "="); ok && key != "" {
			a[key], last = value, key
		} else if last != "" {
			a[last] += " " + word
		}
	}
	if a["cmd"] == "" {
		return nil, fmt.Errorf("the launcher sent %.80q, which is not PMI-1", redact(line))
	}
	return a, nil
}

var secret = regexp.MustCompile(`\bvalue=\S*|[[:xdigit:]]{32,}`)

// redact makes a line fit for an error. Values hold secrets, in hexadecimal, and a
// launcher may quote one anywhere.
func redact(line string) string { return secret.ReplaceAllString(line, "...") }

// refused reports whether a tells of failure. Most servers do so by rc, and
// Slurm's name service by info.
func (a answer) refused() bool {
	return a["rc"] != "" && a["rc"] != "0" || a["info"] != "" && a["info"] != "ok"
}
