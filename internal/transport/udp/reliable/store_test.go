package reliable

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/weft-fabric/weft/internal/buffer"
)

func TestStoreHoldsWhatWasGivenWhateverHappensToReclaimedBytes(t *testing.T) {
	type loan struct {
		b   []byte
		end uint64
	}
	for seed := range byte(20) {
		var (
			source = rand.NewChaCha8([32]byte{seed})
			random = rand.New(source)
			s      store
			stream []byte
			loans  []loan
		)
		between := func(from uint64) uint64 { return from + random.Uint64N(s.end-from+1) }
		for range 300 {
			b := make([]byte, random.IntN(1<<random.IntN(17)))
			_, _ = source.Read(b)
			switch random.IntN(4) {
			case 0:
				stream = append(stream, b...)
				s.add(b)
				clear(b)
			case 1:
				stream = append(stream, b...)
				s.borrow(b)
				loans = append(loans, loan{b, s.end})
			case 2:
				s.discard(between(s.start))
			default:
				ended := random.IntN(len(loans) + 1)
				if ended > 0 {
					s.giveBack(loans[ended-1].end)
				}
				for ; ended > 0; ended, loans = ended-1, loans[1:] {
					clear(loans[0].b)
				}
			}
			from := between(s.start)
			if to := between(from); !bytes.Equal(s.appendTo(nil, from, to), stream[from:to]) {
				t.Fatalf("seed %d: the bytes from %d to %d are wrong", seed, from, to)
			}
		}
		if s.discard(s.end); s.pieces.Len() > 0 {
			t.Fatalf("seed %d: %d pieces outlast their bytes", seed, s.pieces.Len())
		}
	}
}

func TestReservedRoomOutlastsTheBytesBeforeIt(t *testing.T) {
	var s store
	s.add([]byte("acknowledged"))
	room := s.reserve(4)
	s.discard(s.end)
	s.trim()
	copy(room, "next")
	clear(buffer.Get(chunkSize).B) // which would be the same memory, had that been given back
	if s.commit(4); string(s.appendTo(nil, s.start, s.end)) != "next" {
		t.Errorf("the store has %q", s.appendTo(nil, s.start, s.end))
	}
	if s.discard(s.end); s.pieces.Len() > 0 {
		t.Errorf("%d pieces outlast their bytes", s.pieces.Len())
	}
}
