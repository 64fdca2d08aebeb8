package model

import (
	"fmt"
	"slices"
	"sync"
)

// A Fabric is a network of devices. Its one lock guards all that belongs to it.
type Fabric struct {
	mu        sync.Mutex
	processes []*Process
	qps       map[uint32]*qp
	srqs      map[uint32]*srq
	ids       map[*id]bool
	serial    uint32
	lastPort  uint16
	faults    []string
}

// New returns a fabric without processes.
func New() *Fabric {
	return &Fabric{qps: map[uint32]*qp{}, srqs: map[uint32]*srq{}, ids: map[*id]bool{}}
}

// Faults lists the misuse so far, which includes every message that found no receive.
func (f *Fabric) Faults() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.faults)
}

func (f *Fabric) fault(format string, args ...any) {
	if len(f.faults) < 100 {
		f.faults = append(f.faults, fmt.Sprintf(format, args...))
	}
}

// number returns a new key, or a new number for a queue.
func (f *Fabric) number() uint32 {
	f.serial++
	return f.serial
}

// resume retries the requests that have had to wait.
func (f *Fabric) resume() {
	for _, q := range f.qps {
		q.run()
	}
}
