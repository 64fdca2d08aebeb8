package udp

import (
	"sync"
	"sync/atomic"
)

// spares recycles large buffers that are needed only during a system call. A
// sync.Pool alone would drop them often enough for that to count.
type spares[T any] struct {
	kept  [2]atomic.Pointer[T]
	more  sync.Pool
	first sync.Once
}

func (s *spares[T]) get() *T {
	for i := range s.kept {
		if v := s.kept[i].Swap(nil); v != nil {
			return v
		}
	}
	// All that are kept come at once, so that memory does not creep up with later traffic.
	s.first.Do(func() {
		for range len(s.kept) - 1 {
			s.put(new(T))
		}
	})
	if v, ok := s.more.Get().(*T); ok {
		return v
	}
	return new(T)
}

func (s *spares[T]) put(v *T) {
	for i := range s.kept {
		if s.kept[i].CompareAndSwap(nil, v) {
			return
		}
	}
	s.more.Put(v)
}
