package soak

import (
	"os"
	"runtime"
	"testing"
)

func TestTrendTellsLeaksFromFlatness(t *testing.T) {
	var kept [][]byte
	leaks := map[string]func(*testing.T){
		"none":       func(*testing.T) { _ = resident(4 << 20) },
		"heap":       func(*testing.T) { kept = append(kept, resident(1<<20)) },
		"goroutines": func(t *testing.T) { go func() { <-t.Context().Done() }() },
	}
	if runtime.GOOS == "linux" {
		leaks["descriptors"] = func(t *testing.T) {
			f, err := os.Open(os.DevNull)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = f.Close() })
		}
	}
	for name, leak := range leaks {
		t.Run(name, func(t *testing.T) {
			var samples []Usage
			for range minSamples {
				for range 3 {
					leak(t)
				}
				samples = append(samples, *measure())
			}
			if r := (Result{Memory: trend(samples)}); r.Passed() != (name == "none") {
				t.Errorf("got %+v", r.Memory)
			}
			if m := trend(samples[1:]); m != (Memory{}) {
				t.Errorf("too few samples gave %+v", m)
			}
		})
	}
	runtime.KeepAlive(kept)
}
