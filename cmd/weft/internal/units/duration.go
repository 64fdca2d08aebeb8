package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	durationPart = regexp.MustCompile(`^ ?([0-9]*\.?[0-9]+) ?([a-zµ]*)`)

	timeUnits = map[string]time.Duration{
		"us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond, "msec": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour,
	}
)

// ParseDuration reads a time above zero, such as "90s", "10 min", "1.5h" or
// "1h30m". A number alone is seconds.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.Join(strings.Fields(text), " "))
	if strings.Trim(rest, "0123456789.") == "" && !dotted.MatchString(rest) {
		rest += "s"
	}
	var sum float64
	for rest != "" {
		m := durationPart.FindStringSubmatch(rest)
		if m == nil || timeUnit(m[2]) == 0 {
			return 0, fmt.Errorf("%q is not a time such as 50ms, 90s, 10m or 1h30m", text)
		}
		n, _ := strconv.ParseFloat(m[1], 64) // too many digits make it infinite
		sum, rest = sum+n*float64(timeUnit(m[2])), rest[len(m[0]):]
	}
	if sum < 1 || sum >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is zero, or too long", text)
	}
	return time.Duration(math.Round(sum)), nil
}

// timeUnit takes plurals too, and returns 0 for what it does not know.
func timeUnit(name string) time.Duration {
	if unit, ok := timeUnits[name]; ok {
		return unit
	}
	return timeUnits[strings.TrimSuffix(name, "s")]
}
