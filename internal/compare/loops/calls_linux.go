package main

import (
	"errors"
	"sync"
)

func onlyPeer(links []link) (peer, error) {
	p, ok := links[0].(peer)
	if !ok {
		return p, errors.New("-over: this job is for Weft's providers")
	}
	return p, nil
}

// calls returns the round trips per second of several callers, each with a handler of its own.
func calls(r *rank) (float64, error) {
	in := make([]byte, r.callers*r.size)
	each := func(count int) int { return (count + r.callers - 1) / r.callers }
	seconds, err := r.timed(in, func(links []link, count int) error {
		p, err := onlyPeer(links)
		if err != nil {
			return err
		}
		var wg sync.WaitGroup
		errs, trip := make([]error, r.callers), answer
		if r.leads() {
			trip = exchange
		}
		for i := range r.callers {
			wg.Go(func() {
				own, out := link(peer{p.ep, p.handle, uint64(i)}), payload(r.size)
				for n := each(count); n > 0 && errs[i] == nil; n-- {
					errs[i] = trip(own, out, in[i*r.size:][:r.size])
				}
			})
		}
		wg.Wait()
		return errors.Join(errs...)
	})
	return float64(each(r.count)*r.callers) / seconds, err
}
