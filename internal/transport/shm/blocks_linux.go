//go:build !portable

package shm

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/arena"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// The packets on the socket, by their first byte.
const (
	packetBell  = 0
	packetMap   = 1 // a block's id and address, with its descriptor
	packetUnmap = 2 // a block's id and address

	blockPacketSize = 17
)

// maxBlocks bounds the blocks of one side that the other keeps mapped.
const maxBlocks = 1024

// blocks are the arena blocks that the two sides have passed to each other.
type blocks struct {
	// ownUser says that the peer could open our descriptors anyway. Any other is passed
	// only a region whose key it has, since a block would show it more than it is sent.
	ownUser bool

	home     *loop.Loop // of the transport, for use without its lock
	ours     map[*arena.Block]struct{}
	freed    []*arena.Block // of those, the ones that the peer has yet to be told of
	retrying loop.Timer
	theirs   map[uint64]*mapping
}

type mapping struct {
	transport.Mapping
	base uint64
}

func (m *mapping) unmap() {
	if m != nil {
		sys.Unmap(m.Mem)
		m.Mem = nil
	}
}

func (c *conn) blockPacket(kind byte, b *arena.Block) []byte {
	base := b.Base
	if !c.ownUser {
		base = 0 // it has no use for our addresses
	}
	return binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64([]byte{kind}, b.ID), base)
}

// share returns the id of b once the peer has been passed it, or zero.
func (c *conn) share(b *arena.Block) uint64 {
	if b == nil {
		return 0
	}
	if _, ok := c.ours[b]; ok {
		return b.ID
	}
	if c.ours == nil {
		c.home, c.ours = c.t.loop, map[*arena.Block]struct{}{}
	}
	pass := func(fd int) error { return sys.SendFD(c.watch.FD, c.blockPacket(packetMap, b), fd) }
	if len(c.ours) == maxBlocks || !b.Share(c, pass) {
		return 0
	}
	c.ours[b] = struct{}{}
	return b.ID
}

// Freed implements [arena.Sharer].
func (c *conn) Freed(b *arena.Block) {
	c.home.Post(func() {
		c.freed = append(c.freed, b)
		c.retract()
	})
}

func (c *conn) retract() {
	for ; len(c.freed) > 0 && c.t != nil; c.freed = c.freed[1:] {
		if _, err := sys.Send(c.watch.FD, c.blockPacket(packetUnmap, c.freed[0])); err == unix.EAGAIN {
			c.t.loop.After(&c.retrying, bulkIdle, c.retract)
			return
		}
		delete(c.ours, c.freed[0])
	}
}

// handleBlock acts on a packet about one of the peer's blocks. A block that
// cannot be mapped is read by other means.
func (c *conn) handleBlock(packet []byte, fd int) {
	id, base := binary.NativeEndian.Uint64(packet[1:]), binary.NativeEndian.Uint64(packet[9:])
	c.theirs[id].unmap()
	delete(c.theirs, id)
	if packet[0] != packetMap || id == 0 || fd < 0 || len(c.theirs) == maxBlocks {
		return
	}
	if c.theirs == nil {
		c.theirs = map[uint64]*mapping{}
	}
	m := &mapping{base: base}
	m.Mem, _ = sys.MapShared(fd, unix.PROT_READ)
	c.theirs[id] = m
}

// mapped returns our mapping of the peer's block id, or nil.
func (c *conn) mapped(id uint64) *mapping {
	if id != 0 && c.theirs[id] == nil {
		// The ring has overtaken the socket. A doorbell read here must still wake the loop.
		for i := 0; i < 2*maxBlocks && c.theirs[id] == nil && c.readPacket() == 0; {
			i++
		}
		c.t.loop.Wake()
	}
	return c.theirs[id]
}

func (c *conn) dropBlocks() {
	for b := range c.ours {
		b.Forget(c)
	}
	for _, m := range c.theirs {
		m.unmap()
	}
	c.ours, c.theirs = nil, nil
}
