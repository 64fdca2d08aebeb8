package simulation

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/sim"
	"github.com/weft-fabric/weft/internal/wire"
)

// A schedule is one run: rounds of random actions, after each of which all
// faults heal and everything is accounted for.
type schedule struct {
	*sim.World
	mem   *memory
	trace io.Writer // or nil

	timeout time.Duration
	ticket  wire.Ticket // of every RDM endpoint, or zero
	crowded bool        // RDM endpoints have room for fewer peers than there are
	rails   int         // that each host has, if any
	largest int         // of the payloads
	deck    []action

	hosts     []*host
	seats     []*seat
	endpoints []*endpoint // all that there have been, as with the next three
	processes []*process
	regions   []*region
	ops       []*op

	byContext []*op
	entries   []engine.Entry // the last that were reaped
	closes    int            // calls that have not returned
	troubled  bool           // something other than traffic has happened in this round
}

// An action is something that the user of e, or fate, may do.
type action func(s *schedule, e *endpoint)

// actions have weights. A schedule leaves some out and multiplies others, which
// reaches states that an even mix does not.
var actions = []struct {
	do     action
	weight int
}{
	{(*schedule).send, 30}, {(*schedule).flood, 1}, {(*schedule).access, 14}, {(*schedule).closeRegion, 2},
	{(*schedule).receive, 24}, {(*schedule).multiReceive, 3}, {(*schedule).peek, 4}, {(*schedule).probe, 2}, {(*schedule).redeem, 4},
	{(*schedule).poll, 12}, {(*schedule).pollHard, 2}, {(*schedule).cancel, 8}, {(*schedule).relist, 3}, {(*schedule).connect, 1},
	{(*schedule).shutdown, 1}, {(*schedule).close, 1}, {(*schedule).kill, 1}, {(*schedule).restart, 5},
	{(*schedule).reset, 1}, {(*schedule).refuse, 1}, {(*schedule).cut, 1}, {(*schedule).outage, 1},
	{(*schedule).stop, 1}, {(*schedule).idle, 1}, {(*schedule).interrupt, 3},
}

func newSchedule(seed uint64, mem *memory, trace io.Writer) *schedule {
	mem.used = 0
	s := &schedule{World: sim.New(seed), mem: mem, trace: trace, byContext: []*op{nil}}
	s.timeout = oneOf(s, 8*time.Second, 8*time.Second, 30*time.Second, 0)
	if s.chance(20) {
		s.ticket = wire.Ticket{1}
	}
	s.crowded = seed%5 == 0
	rings := s.chance(50) && seed < railSeeds
	s.Net = sim.Network{
		Traits:   transport.Traits{Name: "sim", Eager: oneOf(s, 64, 200, 1000), Chunk: oneOf(s, 300, 1000), Costly: !rings, Durable: rings, Volatile: !rings && seed%2 == 0},
		Capacity: oneOf(s, 200, 1000, 4000, 64<<10),
		Delay:    oneOf(s, 0, 10*time.Microsecond, 100*time.Microsecond, 2*time.Millisecond),
		Split:    oneOf(s, 0, 10, 50), ShortWrite: oneOf(s, 0, 5, 30), Decline: oneOf(s, 0, 20),
	}
	if s.largest = 2500; s.chance(30) {
		// Only frames of over 8 KiB are written straight from the user's buffer, and of over 32 KiB padded.
		s.Net.Traits.Eager, s.Net.Traits.Chunk, s.largest = oneOf(s, 2000, 12<<10), oneOf(s, 12<<10, 20<<10, 36<<10), maxSize
		s.Net.Capacity = oneOf(s, 5000, 16<<10, 256<<10)
	}
	s.deck = []action{(*schedule).send}
	for _, a := range actions {
		for range a.weight * oneOf(s, 0, 1, 1, 3) {
			s.deck = append(s.deck, a.do)
		}
	}
	if seed&buildSeeds != 0 && !rings {
		s.Net.Room = oneOf(s, 40, 300, 4<<10, 16<<10)
	}
	if seed >= railSeeds {
		s.rails = oneOf(s, 2, 2, 3)
		s.deck = append(s.deck, slices.Repeat([]action{(*schedule).failRail}, oneOf(s, 1, 4, 12))...)
	}
	s.note("%+v, timeout %v, ticket %x", s.Net, s.timeout, s.ticket[0])
	return s
}

func (s *schedule) play() {
	s.populate()
	for range 1 + s.Rand.IntN(2) {
		pause := oneOf(s, time.Microsecond, s.Net.Delay/2, 3*s.Net.Delay)
		for range 10 + s.Rand.IntN(50) {
			if e := oneOf(s, s.seats...).holder; !e.process.Stopped() {
				oneOf(s, s.deck...)(s, e)
			}
			if s.chance(50) {
				s.Sleep(s.upTo(pause))
			}
		}
		s.settle()
	}
	s.windUp()
}

func (s *schedule) chance(percent int) bool { return s.Rand.IntN(100) < percent }

func (s *schedule) upTo(d time.Duration) time.Duration {
	return time.Duration(s.Rand.Int64N(int64(d) + 1))
}

func oneOf[T any](s *schedule, choices ...T) T { return choices[s.Rand.IntN(len(choices))] }

// size returns the length of a payload, often one at which the engine changes course.
func (s *schedule) size() int {
	switch eager := s.Net.Traits.Eager; s.Rand.IntN(8) {
	case 0:
		return oneOf(s, 0, 1, 64, 65, eager, eager+1, s.Net.Traits.Chunk)
	case 1, 2, 3:
		return s.Rand.IntN(100)
	case 4, 5:
		return s.Rand.IntN(eager)
	default:
		return s.Rand.IntN(s.largest)
	}
}

func (s *schedule) note(format string, args ...any) {
	if s.trace != nil {
		fmt.Fprintf(s.trace, "%12.6f %s\n", s.Now().Seconds(), fmt.Sprintf(format, args...))
	}
}

// logger returns one that adds the engine's remarks to the trace.
func (s *schedule) logger(e *endpoint) *slog.Logger {
	if s.trace == nil {
		return slog.New(slog.DiscardHandler)
	}
	stamp := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.String("at", fmt.Sprintf("%.6f %v", s.Now().Seconds(), e))
		}
		return a
	}
	return slog.New(slog.NewTextHandler(s.trace, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: stamp}))
}

// fail ends the schedule, since a promise has been broken.
func fail(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func must(err error) {
	if err != nil {
		fail("a call failed that should not: %v", err)
	}
}
