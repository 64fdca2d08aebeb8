package soak

import (
	"sync"

	"github.com/weft-fabric/weft"
)

// postings knows who waits for each posted operation. No context is 0 or used twice.
type postings struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan<- weft.Completion
}

func (p *postings) add(done chan<- weft.Completion) (context uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == nil {
		p.waiting = map[uint64]chan<- weft.Completion{}
	}
	p.last++
	p.waiting[p.last] = done
	return p.last
}

// take returns nil if the operation has ended already.
func (p *postings) take(context uint64) chan<- weft.Completion {
	p.mu.Lock()
	defer p.mu.Unlock()
	done := p.waiting[context]
	delete(p.waiting, context)
	return done
}
