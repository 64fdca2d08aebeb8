// Package bench measures traffic between a client, which calls [Run], and a peer
// that has the [Service].
//
// A run is one test at one size. It is made of passes, each of a number of
// operations: those that warm up, and the last, which counts. Blocking calls
// arrange the passes, over the same endpoint that is measured.
package bench

import (
	"slices"
	"strings"

	"github.com/weft-fabric/weft"
)

// A Test is a pattern of traffic.
type Test struct {
	Name string
	Size int // the default

	alias string
	pattern
}

// A pattern says what each side does in a pass of count operations.
type pattern struct {
	// legs, if not 0, makes the result a latency: a round trip divided by this.
	legs int
	// window is the number of operations in flight.
	window int
	// way is Write, Read or Atomic for accesses, and 0 for messages.
	way weft.Flags
	// The equip functions give each side its memory, and its way to verify a pass.
	equipClient, equipServer func(l *link, size int)
	// drive is the client's side, all of which is timed.
	drive func(l *link, count int, laps *laps)
	// follow is the server's side. It calls l.start once it is ready.
	follow func(l *link, count int)
}

// Tests lists every test.
var Tests = []*Test{
	{"lat", 8, "latency", pingPong},
	{"rate", 8, "msgrate", stream},
	{"bw", 1 << 20, "bandwidth", stream},
	{"write", 1 << 20, "put", writes},
	{"read", 1 << 20, "get", reads},
	{"atomic", wordSize, "atomics", fetchAdds},
}

// Names returns those of all tests.
func Names() (names []string) {
	for _, t := range Tests {
		names = append(names, t.Name)
	}
	return names
}

// Lookup returns the test of that name, or nil.
func Lookup(name string) *Test {
	name = strings.ToLower(strings.TrimSpace(name))
	if i := slices.IndexFunc(Tests, func(t *Test) bool { return t.Name == name || t.alias == name }); i >= 0 {
		return Tests[i]
	}
	return nil
}

// Sizes returns those to run t at, given those asked for, which may be none.
func (t *Test) Sizes(asked []int) []int {
	if asked == nil || t.way == weft.Atomic {
		return []int{t.Size}
	}
	return asked
}

// form returns t's pattern under o.
func (t *Test) form(o *Options) *pattern {
	if o.Bidir {
		return exchange(t.window)
	}
	p := t.pattern
	if t.way != 0 && (o.Blocking || o.Blocks > 0) {
		// One at a time, and with no clock read between them: that can take as long as the access.
		p.legs, p.window = 0, 1
	}
	return &p
}
