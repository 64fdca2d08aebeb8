package main

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"
)

// neighbor returns the microseconds of the 99th percentile round trip of a net.Conn,
// while another goroutine of each rank plays ping-pong over r.over.
func neighbor(r *rank) (float64, error) {
	conns, err := r.connect("conn")
	if err != nil {
		return 0, err
	}
	stop := func() error { return nil }
	if r.over != "none" {
		if stop, err = r.keepBusy(); err != nil {
			return 0, err
		}
	}
	var laps []time.Duration
	start := time.Now()
	last := start
	err = r.rally(conns[0], func() bool {
		now := time.Now()
		laps, last = append(laps, now.Sub(last)), now
		return now.Sub(start) < r.time
	})
	if err = cmp.Or(err, stop()); err != nil || !r.leads() {
		return 0, err
	}
	slices.Sort(laps)
	return laps[len(laps)*99/100].Seconds() * 1e6, nil
}

// keepBusy starts a ping-pong that lasts until the leader calls stop.
func (r *rank) keepBusy() (stop func() error, err error) {
	links, err := r.connect(r.over)
	if err == nil {
		err = r.rally(links[0], func() bool { return false }) // pays for the connection
	}
	if err != nil {
		return nil, err
	}
	var stopped atomic.Bool
	ended := make(chan error)
	go func() { ended <- r.rally(links[0], func() bool { return !stopped.Load() }) }()
	return func() error {
		stopped.Store(true)
		return <-ended
	}, nil
}

// rally plays ping-pong. The leader asks again after each round trip, and ends with zeros.
func (r *rank) rally(l link, again func() bool) (err error) {
	out, in := payload(r.size), payload(r.size)
	if !r.leads() {
		for err == nil && in[0] != 0 {
			err = answer(l, out, in)
		}
		return err
	}
	for more := true; more; more = again() {
		if err := exchange(l, out, in); err != nil {
			return err
		}
	}
	clear(out)
	return exchange(l, out, in)
}
