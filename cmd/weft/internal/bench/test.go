// Package bench measures traffic between a [Client] and a peer that [Serve]s it.
//
// A run is one test at one size. It is made of passes, each of a number of
// messages: those that warm up, and the last, which counts. Blocking calls
// arrange the passes, over the same endpoint that is measured.
package bench

import (
	"slices"
	"strings"
)

// The most that a client may ask for.
const (
	MaxSize  = 1 << 30
	MaxCount = 1_000_000_000
)

// A Test is a pattern of traffic.
type Test struct {
	Name string
	Size int // the default

	alias string
	pattern
}

// A pattern says what each side does in a pass of count messages.
type pattern struct {
	// echo says that each message is answered by one of its size, and that the
	// result is a latency. Otherwise answers are one byte, and it is a rate.
	echo bool
	// window is the number of messages in flight.
	window int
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
}

// Lookup returns the test of that name, or nil.
func Lookup(name string) *Test {
	name = strings.ToLower(strings.TrimSpace(name))
	if i := slices.IndexFunc(Tests, func(t *Test) bool { return t.Name == name || t.alias == name }); i >= 0 {
		return Tests[i]
	}
	return nil
}

// answerSize returns the size of the server's messages, given the client's.
func (p *pattern) answerSize(size int) int {
	if p.echo {
		return size
	}
	return 1
}

// answers returns the number of the server's messages, given the client's.
func (p *pattern) answers(count int) int { return (count + p.window - 1) / p.window }
