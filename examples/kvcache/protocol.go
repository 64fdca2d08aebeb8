package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// noticeTag is that of the message which ends a lease. Its payload is the lease's name.
	noticeTag = 1

	// leaseTime is how long prefill keeps pages for a decoder that it does not hear from. A broken
	// connection does not shorten it, since the decoder may connect again and still read them.
	leaseTime = time.Second
)

// An offer is prefill's reply. It comes with the pool's regions, one for each layer.
type offer struct {
	Lease string // random, so that a notice for an earlier process frees nothing
	Pages []int
}

// pagesOf stands in for the length of a request's prompt.
func pagesOf(request int) int { return 1 + request%8 }

// compute stands in for the model. It fills page with a request's nth page of a layer.
func compute(page []byte, request, layer, n int) {
	var seed [32]byte
	copy(seed[:], fmt.Sprint(request, layer, n))
	_, _ = rand.NewChaCha8(seed).Read(page) // never fails
}
