package main

import "sync"

// poolSize is the number of a server's workers.
const poolSize = 200

// spawn is latency for a server that starts a goroutine for each request.
func spawn(r *rank) (float64, error) {
	return handOff(r, func(handle func()) func() { return func() { go handle() } })
}

// pool is latency for one that passes them to workers through a channel.
func pool(r *rank) (float64, error) {
	return handOff(r, func(handle func()) func() {
		requests := make(chan struct{}, poolSize)
		for range poolSize {
			go func() {
				for range requests {
					handle()
				}
			}()
		}
		return func() { requests <- struct{}{} }
	})
}

func handOff(r *rank, dispatcher func(handle func()) (dispatch func())) (float64, error) {
	out, in := payload(r.size), make([]byte, r.size)
	var (
		client   link
		handling sync.WaitGroup
	)
	failed := make(chan error, 1)
	dispatch := dispatcher(func() {
		if err := client.send(out); err != nil {
			failed <- err
		}
		handling.Done()
	})
	seconds, err := r.timed(in, func(links []link, count int) (err error) {
		for client = links[0]; count > 0 && err == nil; count-- {
			if r.leads() {
				err = exchange(links[0], out, in)
			} else if err = links[0].recv(in); err == nil {
				handling.Add(1)
				dispatch()
			}
		}
		if handling.Wait(); len(failed) > 0 {
			return <-failed
		}
		return err
	})
	return seconds * 1e6 / float64(2*r.count), err
}
