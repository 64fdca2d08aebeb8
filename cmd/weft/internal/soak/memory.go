package soak

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
)

// A Usage is what a process holds. What the system does not tell is zero.
type Usage struct {
	Heap        int `json:"heap_bytes"` // live bytes
	Resident    int `json:"resident_bytes,omitempty"`
	Descriptors int `json:"descriptors,omitempty"`
	Goroutines  int `json:"goroutines"`
}

// leeway is how far a usage may rise and still be flat. Buffers come and go with
// the traffic, and connections with the peers.
var leeway = Usage{Heap: 2 << 20, Resident: 24 << 20, Descriptors: 12, Goroutines: 12}

// minSamples gives each quarter of a soak three.
const minSamples = 12

func (u *Usage) fields() [4]*int {
	return [...]*int{&u.Heap, &u.Resident, &u.Descriptors, &u.Goroutines}
}

func measure() *Usage {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	statm, _ := os.ReadFile("/proc/self/statm")
	var size, pages int
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	descriptors, _ := os.ReadDir("/proc/self/fd")
	return &Usage{int(stats.HeapAlloc), pages * os.Getpagesize(), len(descriptors), runtime.NumGoroutine()}
}

// Memory compares the second quarter of a soak, when all is warm, with the last.
type Memory struct {
	Early Usage `json:"early"`
	Late  Usage `json:"late"`
	Flat  bool  `json:"flat"`
}

// trend returns the zero Memory if the samples are too few.
func trend(samples []Usage) Memory {
	if len(samples) < minSamples {
		return Memory{}
	}
	quarter := len(samples) / 4
	m := Memory{median(samples[quarter : 2*quarter]), median(samples[len(samples)-quarter:]), true}
	for i, allowed := range leeway.fields() {
		m.Flat = m.Flat && *m.Late.fields()[i]-*m.Early.fields()[i] <= *allowed
	}
	return m
}

func median(samples []Usage) (m Usage) {
	values := make([]int, len(samples))
	for i, field := range m.fields() {
		for j := range samples {
			values[j] = *samples[j].fields()[i]
		}
		slices.Sort(values)
		*field = values[len(values)/2]
	}
	return m
}
