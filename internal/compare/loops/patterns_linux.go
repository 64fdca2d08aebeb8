package main

import (
	"bytes"
	"errors"
	"time"
)

const window = 64

// payload has no zeros: untouched pages would all be the same page, and flatter the cache.
func payload(size int) []byte { return bytes.Repeat([]byte{0x5a}, size) }

// timed warms up, and returns the seconds of a pass that leaves a payload in inbox.
func (r *rank) timed(inbox []byte, pass func(links []link, count int) error) (seconds float64, err error) {
	links, err := r.connect(r.over)
	if err != nil {
		return 0, err
	}
	// Meeting again after the warm-up would partly undo it.
	if err := r.meet(); err != nil {
		return 0, err
	}
	for _, count := range []int{r.count/4 + 1, r.count} {
		clear(inbox)
		start := time.Now()
		if err := pass(links, count); err != nil {
			return 0, err
		}
		seconds = time.Since(start).Seconds()
	}
	if !bytes.Equal(inbox, payload(len(inbox))) {
		return 0, errors.New("a payload arrived wrong")
	}
	return seconds, nil
}

// latency returns the microseconds of half a round trip.
func latency(r *rank) (float64, error) {
	out, in, trip := payload(r.size), make([]byte, r.size), answer
	if r.leads() {
		trip = exchange
	}
	seconds, err := r.timed(in, func(links []link, count int) (err error) {
		for ; count > 0 && err == nil; count-- {
			err = trip(links[0], out, in)
		}
		return err
	})
	return seconds * 1e6 / float64(2*r.count), err
}

// throughput returns the messages per second, with one byte in answer to each window.
func throughput(r *rank) (float64, error) {
	message, reply := make([]byte, r.size), payload(1)
	inbox, move, settle := message, link.recv, link.send
	if r.leads() {
		message = payload(r.size)
		inbox, move, settle = reply, link.send, link.recv
	}
	seconds, err := r.timed(inbox, func(links []link, count int) (err error) {
		for i := 1; i <= count && err == nil; i++ {
			if err = move(links[0], message); err == nil && (i%window == 0 || i == count) {
				err = settle(links[0], reply)
			}
		}
		return err
	})
	return float64(r.count) / seconds, err
}

// allToAll returns the microseconds in which every rank sends to each other one, and
// then receives from each. The size has to be one that is sent before it is received.
func allToAll(r *rank) (float64, error) {
	out, in := payload(r.size), make([]byte, (r.ranks-1)*r.size)
	seconds, err := r.timed(in, func(links []link, count int) error {
		for range count {
			for i := range links {
				// Starting at the next rank keeps all from sending to the same one.
				if err := links[(r.id+i)%len(links)].send(out); err != nil {
					return err
				}
			}
			for i, l := range links {
				if err := l.recv(in[i*r.size:][:r.size]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return seconds * 1e6 / float64(r.count), err
}

// copies returns how often a second one buffer is copied to another.
func copies(r *rank) (float64, error) {
	from, to := payload(r.size), make([]byte, r.size)
	var start time.Time
	for range 2 { // the first warms up
		start = time.Now()
		for range r.count {
			copy(to, from)
		}
	}
	return float64(r.count) / time.Since(start).Seconds(), nil
}
