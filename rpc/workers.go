package rpc

import "sync"

// maxIdle bounds the goroutines that are kept between calls, for their stacks have grown already.
const maxIdle = 64

// workers are the goroutines of a server's calls, under its lock. While calls wait, one more is always on its
// way, so that no call waits for another. But one that gets through them first saves a switch for each.
type workers struct {
	first, last *call // that wait
	spare       *call
	coming      bool
	idle        int
	roused      sync.Cond
	over        bool
	all         sync.WaitGroup
}

func (w *workers) newCall() *call {
	c := w.spare
	if c == nil {
		return new(call)
	}
	w.spare, c.next = c.next, nil
	return c
}

// enqueue has c run.
func (s *Server) enqueue(c *call) {
	if s.first == nil {
		s.first = c
	} else {
		s.last.next = c
	}
	s.last = c
	s.summon()
}

func (s *Server) summon() {
	if s.coming || s.first == nil {
		return
	}
	if s.coming = true; s.idle > 0 {
		s.idle--
		s.roused.Signal()
	} else {
		s.all.Go(s.work)
	}
}

func (s *Server) work() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		for s.coming = false; s.first != nil; {
			c := s.first
			s.first = c.next
			s.summon()
			c.run()
			*c = call{next: s.spare}
			s.spare = c
		}
		if s.over || s.idle == maxIdle {
			s.spare = nil // those of a burst
			return
		}
		s.idle++
		s.roused.Wait()
	}
}

// dismiss waits until all calls have been run, and the goroutines have ended. It takes the lock.
func (s *Server) dismiss() {
	s.mu.Lock()
	s.over, s.idle = true, 0
	s.roused.Broadcast()
	s.mu.Unlock()
	s.all.Wait()
}
