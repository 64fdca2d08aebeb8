package buffer

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft-fabric/weft/internal/testenv/property"
)

func TestQueueAgainstSlice(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		// Two queues share the pools, so a store released too early shows in the other.
		var (
			queues [2]Queue
			want   [2][]byte
		)
		source := rand.NewChaCha8([32]byte{})
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				i, b := property.Index(t, 2), make([]byte, rapid.IntRange(0, 3*minQueue).Draw(t, "size"))
				_, _ = source.Read(b)
				queues[i].Append(b)
				want[i] = append(want[i], b...)
				clear(b)
			},
			"discard": func(t *rapid.T) {
				i := property.Index(t, 2)
				n := rapid.IntRange(0, len(want[i])).Draw(t, "count")
				queues[i].Discard(n)
				want[i] = want[i][n:]
			},
			"reset": func(t *rapid.T) {
				i := property.Index(t, 2)
				queues[i].Reset()
				want[i] = nil
			},
			"": func(t *rapid.T) {
				for i, q := range queues {
					if q.Len() != len(want[i]) || !bytes.Equal(q.Bytes(), want[i]) {
						t.Fatalf("queue %d: its %d bytes are not the %d wanted", i, q.Len(), len(want[i]))
					}
					if q.Len() == 0 && q.store != nil {
						t.Fatalf("queue %d is empty and holds memory", i)
					}
				}
			},
		})
	})
}
