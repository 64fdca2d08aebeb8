package bench

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weft-fabric/weft"
)

// A shuffle is the client's buffer and the server's region, as blocks in a random order.
type shuffle struct {
	weft.Transfer
	posting time.Duration // what the posts of this pass have taken
}

// prepareBlocks is for a client that has learned the server's region.
func (l *link) prepareBlocks() error {
	if l.Blocks == 0 {
		return nil
	}
	buf, device := l.tx.Buf, l.tx.Device
	size := len(buf) + device.Len()
	count := (size + l.Blocks - 1) / l.Blocks
	if count > MaxBlocks {
		return fmt.Errorf("that makes %d blocks, and the limit is %d", count, MaxBlocks)
	}
	places := rand.New(rand.NewPCG(1, 1)).Perm(count)
	if l.shuffle.Peer = l.tx.Peer; device.Len() > 0 {
		blocks := make([]weft.DeviceBlock, count)
		for i, place := range places {
			at := place * l.Blocks
			blocks[i] = weft.DeviceBlock{Buf: device.Slice(at, min(at+l.Blocks, size)), Region: l.remote, Offset: at}
		}
		l.shuffle.Blocks = weft.NewDeviceBlockList(blocks)
		return nil
	}
	blocks := make([]weft.Block, count)
	for i, place := range places {
		at := place * l.Blocks
		blocks[i] = weft.Block{Buf: buf[at:min(at+l.Blocks, size)], Region: l.remote, Offset: at}
	}
	l.shuffle.Blocks = weft.NewBlockList(blocks)
	return nil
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
