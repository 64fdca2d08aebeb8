// Package soak runs verified traffic among processes that are killed, restarted
// and stopped.
//
// Each member makes round after round of messages, writes, reads and atomic
// operations with each other one, and reports what it finds wrong. A supervisor
// disturbs them. It alone knows who is dead, so it decides which failures count.
package soak

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/child"
)

// A Config describes a soak.
type Config struct {
	Addr     weft.Address // where members first listen; it leaves the port or name open
	Duration time.Duration
	Timeout  time.Duration // for a round
	Rails    int           // unless zero, members have hosts of their own, with so many rails that fail in turn

	Args     []string // have this program call [Serve] with the address that follows them
	Fault    func(Fault)
	Progress func(*Result)
}

// A supervisor's steps do nothing once its context has ended, which a fatal fault sees to.
type supervisor struct {
	Config
	ctx     context.Context
	stop    context.CancelFunc
	result  Result
	began   time.Time
	samples []Usage
	network network

	order   order // the latest
	seats   [Members]*child.Process
	rounds  [Members][Members]int // the last order that each has answered, for each peer
	events  chan event
	readers sync.WaitGroup
}

// Run soaks until the time is up, ctx ends or a fault is fatal. The error is for
// ctx and for a soak that could not begin; faults are in the result.
func Run(ctx context.Context, cfg Config) (*Result, error) {
	s := &supervisor{Config: cfg, began: time.Now(), events: make(chan event, 64)}
	s.order.Secret, s.result.Faults = rand.Uint64(), map[Kind]int{}
	for _, kind := range Kinds {
		s.result.Faults[kind] = 0
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	err := s.run()
	s.stop()
	for _, p := range s.seats {
		if p != nil {
			p.Stop()
		}
	}
	s.readers.Wait()
	s.network.close()
	s.result.Cuts, s.result.Memory = s.network.cuts, trend(s.samples)
	return &s.result, cmp.Or(s.network.err, err, ctx.Err())
}

func (s *supervisor) run() error {
	if s.Rails > 0 {
		if err := s.network.build(s.Rails); err != nil {
			return err
		}
	}
	for seat := range Members {
		if err := s.start(id(seat), s.Addr); err != nil {
			return err
		}
	}
	s.readers.Go(func() { s.network.vex(s.ctx) })
	// The roll is called before each kill, which would otherwise cover up a hang.
	s.callRoll()
	for i := 0; s.ctx.Err() == nil && (i == 0 || time.Since(s.began) < s.Duration); i++ {
		s.disturb(upsets[i%len(upsets)])
		s.callRoll()
	}
	return nil
}

// start starts a process on its seat's host.
func (s *supervisor) start(who id, addr weft.Address) (err error) {
	seat, at := who.seat(), addr.String()
	host := s.network.hosts[seat]
	if host != nil && addr == s.Addr {
		at = addr.Provider() + "://" + hostIP(seat, 0) + ":0"
	}
	var p *child.Process
	if host.do(func() { p, err = child.Start(s.ctx, append(slices.Clip(s.Args), at)...) }); err != nil {
		return fmt.Errorf("start %s: %w", who, err)
	}
	s.seats[seat], s.order.IDs[seat], s.order.Addrs[seat] = p, who, p.Addr
	s.readers.Go(func() { s.read(who, p) })
	return nil
}
