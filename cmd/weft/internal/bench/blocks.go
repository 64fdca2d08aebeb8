package bench

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/buffers"
)

// A shuffle is the client's buffer and the server's region, as blocks in a random order.
type shuffle struct {
	weft.Transfer
	local   buffers.Buffer
	posting time.Duration // what the posts of this pass have taken
}

// prepareBlocks is for a client that has learned the server's region.
func (l *link) prepareBlocks() {
	if l.Blocks == 0 || l.err != nil {
		return
	}
	buf := l.shuffle.local.Host
	count := (len(buf) + l.Blocks - 1) / l.Blocks
	if count > MaxBlocks {
		l.err = fmt.Errorf("that makes %d blocks, and the limit is %d", count, MaxBlocks)
		return
	}
	blocks := make([]weft.Block, count)
	for i, place := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		at := place * l.Blocks
		blocks[i] = weft.Block{Buf: buf[at:min(at+l.Blocks, len(buf))], Region: l.remote, Offset: at}
	}
	l.shuffle.Peer, l.shuffle.Blocks = l.tx.Peer, l.shuffle.local.BlockList(blocks)
}

// transfer moves the blocks count times, one after the other.
func (l *link) transfer(count int, way weft.Flags) {
	s := &l.shuffle
	for s.Flags, s.posting = way, 0; count > 0 && l.err == nil; count-- {
		if l.Blocking {
			l.err = l.ep.Transfer(l.ctx, &s.Transfer)
			continue
		}
		start := now()
		l.posted(l.ep.PostTransfer(&s.Transfer))
		s.posting += now() - start
		l.reap(0)
	}
}
