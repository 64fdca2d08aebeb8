// Package index finds the slots of a table by a hash of their keys. Adding and removing
// take constant time and, once it has grown, allocate nothing. Slots of one key stay in the
// order added.
package index

import (
	"math/bits"
	"math/rand/v2"
)

// A Slot is a place in the caller's table, from 1. Zero is none.
type Slot uint32

// A Hash stands for a key. Slots that are found by it may have other keys.
type Hash uint32

// The seeds are random, so that a peer cannot choose keys that collide.
var seeds = [3]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64() | 1}

// Of returns the hash of a key of two words.
func Of(a, b uint64) Hash {
	hi, lo := bits.Mul64(a^seeds[0], b^seeds[1])
	return Hash((hi ^ lo) * seeds[2] >> 32)
}

// SlotSize bounds the memory that an index takes for each slot of a large, full table:
// a bucket, and a link in a slice that has just grown.
const SlotSize = 8 + 16

const minBuckets = 8

// An Index is a set of slots. The zero value is empty.
type Index struct {
	buckets []bucket // a power of two of them
	links   []link   // by slot
	len     int
}

type bucket struct{ first, last Slot }

type link struct {
	next, prev Slot
	hash       Hash
}

// Len returns the number of slots in x.
func (x *Index) Len() int { return x.len }

func (x *Index) bucket(h Hash) *bucket { return &x.buckets[int(h)&(len(x.buckets)-1)] }

// First returns the first slot that may have the key.
func (x *Index) First(h Hash) Slot {
	if x.len == 0 {
		return 0
	}
	return x.bucket(h).first
}

// Next returns the next slot that may have the key by which s was found.
func (x *Index) Next(s Slot) Slot { return x.links[s].next }

// Add adds s, which is not in x.
func (x *Index) Add(s Slot, h Hash) {
	if x.len++; x.len > 2*len(x.buckets) {
		x.rehash()
	}
	if int(s) >= len(x.links) {
		x.links = append(x.links, make([]link, int(s)+1-len(x.links))...)
	}
	x.link(s, h)
}

func (x *Index) link(s Slot, h Hash) {
	b := x.bucket(h)
	if x.links[s] = (link{prev: b.last, hash: h}); b.last == 0 {
		b.first = s
	} else {
		x.links[b.last].next = s
	}
	b.last = s
}

// Remove removes s, which is in x.
func (x *Index) Remove(s Slot) {
	l := &x.links[s]
	b := x.bucket(l.hash)
	if x.len--; l.prev == 0 {
		b.first = l.next
	} else {
		x.links[l.prev].next = l.next
	}
	if l.next == 0 {
		b.last = l.prev
	} else {
		x.links[l.next].prev = l.prev
	}
}

// Trim gives back the memory for slots from n on, none of which is in x.
func (x *Index) Trim(n int) {
	x.links = append([]link(nil), x.links[:min(n, len(x.links))]...)
	x.rehash()
}

func (x *Index) rehash() {
	old := x.buckets
	x.buckets = make([]bucket, max(minBuckets, 1<<bits.Len(uint(x.len/2))))
	for _, b := range old {
		for s := b.first; s != 0; {
			l := x.links[s]
			x.link(s, l.hash)
			s = l.next
		}
	}
}
