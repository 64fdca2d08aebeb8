package rpc

import (
	"context"
	"runtime"
	"sync/atomic"
)

// A semaphore takes one atomic instruction unless it has to wait. A call passes three, and channels would cost it 6%.
type semaphore struct {
	free   atomic.Int64 // less the waiters
	handed chan struct{}
}

func newSemaphore(size int) *semaphore {
	s := &semaphore{handed: make(chan struct{}, size)}
	s.free.Store(int64(size))
	return s
}

// acquire reports false if ctx ends first.
func (s *semaphore) acquire(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	if s.free.Add(-1) >= 0 {
		return true
	}
	select {
	case <-s.handed:
		return true
	case <-ctx.Done():
	}
	// A waiter can leave only while fewer have been handed out than there are waiters.
	for n := s.free.Load(); n >= 0 || !s.free.CompareAndSwap(n, n+1); n = s.free.Load() {
		select {
		case <-s.handed:
			s.release()
			return false
		default:
			runtime.Gosched()
		}
	}
	return false
}

func (s *semaphore) release() {
	if s.free.Add(1) <= 0 {
		s.handed <- struct{}{}
	}
}
