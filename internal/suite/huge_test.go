//go:build unix

package suite

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

func TestMessageBeyondFourGibibytes(t *testing.T) {
	// A piece's length is odd, so that an offset cut to 32 bits finds other bytes.
	const pieces = 16
	pieceSize := faultScale(256<<20, 4<<20) + 100_003
	need := int64(pieceSize) * (pieces + 4)
	testenv.Need(t, need <= math.MaxInt && need <= faultFreeMemory(), "needs 5 GiB of memory that is known to be free")
	piece, got := faultPattern(1, pieceSize), faultMap(t, pieces*pieceSize)
	transfer := func(t *testing.T, k kind, op weft.Op) {
		for at := 0; at < len(got); at += 4096 {
			got[at] = faultInk // over what the last transfer left
		}
		a, b := k.pair(t, setup{}, setup{})
		op.Peer = a.peer
		check(t, a.PostSend(&op))
		received := must(b.RecvOp(bounded(t), &weft.Op{Buf: got}))(t)
		if sent := a.reap(t, 1)[0]; sent.Err != nil || sent.Len != len(got) || received.Len != len(got) {
			t.Fatalf("of %d bytes, %d were sent and %d received: %v", len(got), sent.Len, received.Len, sent.Err)
		}
	}
	faultInTurn(t, faultKindsWith(t, func(k kind) bool { return !k.repeats }, weft.RDM), func(t *testing.T, k kind) {
		transfer(t, k, weft.Op{Bufs: slices.Repeat([][]byte{piece}, pieces)})
		for i := range pieces {
			if !bytes.Equal(got[i*pieceSize:][:pieceSize], piece) {
				t.Fatalf("piece %d arrived changed", i)
			}
		}
		if k.path != "shm" {
			return
		}
		// Only a contiguous buffer is pulled. This one takes memory just where it is marked.
		sparse := faultMap(t, len(got))
		for i := range pieces {
			copy(sparse[(i+1)*pieceSize-1000:], payload(uint64(i), 1000))
		}
		if transfer(t, k, weft.Op{Buf: sparse}); !bytes.Equal(got, sparse) {
			t.Fatal("the contiguous message arrived changed")
		}
	})
}

// faultMap returns zeroed memory that goes back to the system when the test ends.
func faultMap(t *testing.T, size int) []byte {
	b := must(unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))(t)
	t.Cleanup(func() { check(t, unix.Munmap(b)) })
	faultUseHugePages(b)
	return b
}
