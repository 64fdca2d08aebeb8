// Package names prints and reads libfabric's enumerations and bit sets by
// their FI_ names.
package names

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Value is the constraint on the types that a [Table] describes.
type Value interface{ ~uint32 | ~uint64 }

// A Table names the values of one type.
type Table[T Value] struct {
	Kind    string       // what one name stands for in messages, such as "capability"
	Set     bool         // a value is a union of named bits
	Prefix  string       // a prefix longer than FI_ that input may leave out
	Names   map[T]string // in upper case
	Aliases map[string]T // further names that input may use
}

// emptySet is the text of a set with no members.
const emptySet = "none"

// Format returns the name of v, or for a set the names of its bits joined by
// "|". What has no name is given in hexadecimal.
func (t *Table[T]) Format(v T) string {
	if !t.Set {
		return t.name(v)
	}
	if v == 0 {
		return emptySet
	}
	var words []string
	for ; v != 0; v &= v - 1 {
		words = append(words, t.name(v&-v))
	}
	return strings.Join(words, "|")
}

func (t *Table[T]) name(v T) string {
	if s, ok := t.Names[v]; ok {
		return s
	}
	return fmt.Sprintf("%#x", uint64(v))
}

// Parse reads what Format writes, and also names in any case, without their
// prefix, and separated by commas or spaces. Blank text is zero.
func (t *Table[T]) Parse(text string) (T, error) {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == '|' || r == ',' || unicode.IsSpace(r) })
	if !t.Set && len(words) > 1 {
		return 0, fmt.Errorf("%q is more than one %s", text, t.Kind)
	}
	var all T
	for _, word := range words {
		v, ok := t.lookup(word)
		if !ok {
			return 0, fmt.Errorf("unknown %s %q (known: %s)", t.Kind, word, t.known())
		}
		all |= v
	}
	return all, nil
}

func (t *Table[T]) lookup(word string) (T, bool) {
	if t.Set && strings.EqualFold(word, emptySet) {
		return 0, true
	}
	if digits, ok := strings.CutPrefix(strings.ToLower(word), "0x"); ok {
		n, err := strconv.ParseUint(digits, 16, 64)
		return T(n), err == nil && uint64(T(n)) == n
	}
	word = strings.ReplaceAll(strings.ToUpper(word), "-", "_")
	for _, full := range []string{word, "FI_" + word, t.Prefix + word} {
		for v, name := range t.Names {
			if name == full {
				return v, true
			}
		}
		if v, ok := t.Aliases[full]; ok {
			return v, true
		}
	}
	return 0, false
}

func (t *Table[T]) known() string {
	var words []string
	for _, v := range slices.Sorted(maps.Keys(t.Names)) {
		words = append(words, t.Names[v])
	}
	return strings.Join(words, ", ")
}
