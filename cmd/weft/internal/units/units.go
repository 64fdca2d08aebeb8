// Package units reads sizes, counts and times as people type them.
package units

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

var (
	quantity = regexp.MustCompile(`^\+?([0-9.][0-9.,_' ]*?)(e\+?[0-9]+)? ?([a-z]*)$`)
	grouped  = regexp.MustCompile(`^[1-9][0-9]{0,2}([,' ][0-9]{3})+$|^[0-9]+(_[0-9]+)+$`)
	// In much of the world this is how thousands are written.
	dotted = regexp.MustCompile(`^[1-9][0-9]{0,2}\.[0-9]{3}$`)

	span = regexp.MustCompile(`^(.*[^-: ].*?)[-:](.+)$`)

	sizeUnit  = regexp.MustCompile(`^(?:([kmgt])i?)?(?:b|bytes?)?$`)
	countUnit = regexp.MustCompile(`^([kmg])?$`)
)

// ParseSize reads a number of bytes up to limit, such as "64B", "4k", "1.5k" or
// "1 MiB". However they are spelled, k, m and g are powers of 1024.
func ParseSize(text string, limit int) (int, error) {
	n, err := parse(text, sizeUnit, 1024)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%q is not a size such as 64, 4k or 1MiB: %w", text, err)
	case n > float64(limit):
		return 0, fmt.Errorf("%q is more than the limit of %s", text, FormatSize(limit))
	}
	return int(n), nil
}

// ParseSizes reads sizes that commas separate. No size starts with a needless
// zero, so text such as "4,096" is one size. A range, such as "1:4k", stands
// for its ends and the powers of two between them.
func ParseSizes(text string, limit int) ([]int, error) {
	items := strings.Split(strings.TrimSuffix(strings.TrimSpace(text), ","), ",")
	if grouped.MatchString(strings.TrimSpace(text)) && strings.Contains(text, ",0") {
		items = []string{text}
	}
	var sizes []int
	for _, item := range items {
		if len(items) > 1 && len(item) > 1 && item[0] == '0' && '0' <= item[1] && item[1] <= '9' {
			return nil, fmt.Errorf("%q is ambiguous: in a list, leave out the commas between thousands", text)
		}
		more, err := parseRange(item, limit)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, more...)
	}
	return sizes, nil
}

func parseRange(text string, limit int) ([]int, error) {
	first, last := text, text
	if m := span.FindStringSubmatch(text); m != nil {
		first, last = m[1], m[2]
	}
	from, fromErr := ParseSize(first, limit)
	to, toErr := ParseSize(last, limit)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	} else if from > to {
		return nil, fmt.Errorf("%q runs backwards", text)
	}
	var sizes []int
	for size := from; size < to; size = 1 << bits.Len(uint(size)) {
		sizes = append(sizes, size)
	}
	return append(sizes, to), nil
}

// ParseCount reads a number from 1 to limit, such as "1e6", "10k" or "1,000".
// Here k, m and g are powers of 1000.
func ParseCount(text string, limit int) (int, error) {
	n, err := parse(text, countUnit, 1000)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%q is not a count such as 1000, 10k or 1e6: %w", text, err)
	case n < 1 || n > float64(limit):
		return 0, fmt.Errorf("%q is not from 1 to %d", text, limit)
	}
	return int(n), nil
}

// parse reads a number and a unit whose first group is a power of base.
func parse(text string, unit *regexp.Regexp, base float64) (float64, error) {
	m := quantity.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	if m == nil {
		return 0, errors.New("want a number that is not negative")
	}
	digits, exponent, suffix := m[1], m[2], m[3]
	u := unit.FindStringSubmatch(suffix)
	if u == nil {
		return 0, fmt.Errorf("unknown unit %q", suffix)
	}
	prefix := u[1]
	if grouped.MatchString(digits) {
		digits = strings.NewReplacer(",", "", "_", "", "'", "", " ", "").Replace(digits)
	}
	n, err := strconv.ParseFloat(digits+exponent, 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange):
		return 0, errors.New("a fraction takes one point, and thousands come in threes")
	case prefix != "":
		return math.Round(n * math.Pow(base, float64(1+strings.Index("kmgt", prefix)))), nil
	case exponent == "" && dotted.MatchString(digits):
		return 0, errors.New("leave out the point between thousands")
	case n != math.Trunc(n):
		return 0, errors.New("it is not whole")
	}
	return n, nil
}

// FormatSize writes n exactly, in the largest unit that allows it.
func FormatSize(n int) string {
	unit := "B"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, larger
	}
	return strconv.Itoa(n) + " " + unit
}
