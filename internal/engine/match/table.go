package match

import (
	"math/bits"
	"math/rand/v2"

	"github.com/weft-fabric/weft/internal/list"
)

const minBuckets = 16

// A table hashes tags to lists, in which entries of one tag keep their order.
type table[T Receive | Message] struct {
	buckets []list.List[T]
	count   int
	factor  uint64 // random, so that a peer cannot choose tags that collide
	shift   uint8
}

func (t *table[T]) bucket(tag uint64) *list.List[T] {
	return &t.buckets[tag*t.factor>>(t.shift&63)]
}

func (t *table[T]) full() bool { return t.count >= len(t.buckets) }

func (t *table[T]) grow(tag func(*T) uint64) {
	old := t.buckets
	t.buckets = make([]list.List[T], max(minBuckets, 2*len(old)))
	t.factor = rand.Uint64() | 1
	t.shift = uint8(64 - bits.TrailingZeros(uint(len(t.buckets))))
	for i := range old {
		for n := old[i].Head(); n != nil; n = old[i].Head() {
			old[i].Remove(n)
			t.bucket(tag(n.Value)).Push(n, n.Value)
		}
	}
}
