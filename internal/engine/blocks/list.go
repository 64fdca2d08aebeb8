// Package blocks describes transfers of many blocks, checks them, and cuts them into accesses.
package blocks

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Block is laid out as the API's.
type Block struct {
	Buf    []byte
	Region wire.Segment // whose Len means nothing
	Offset int
}

// A Stride is laid out as the API's.
type Stride struct {
	Block
	Size, Count               int
	LocalStride, RemoteStride int
	Device                    memory.Buffer
}

// A List is blocks, given one by one or by a rule. The zero value is empty. It does not change while it is in use.
type List struct {
	blocks []Block
	device []memory.Buffer // if there are any, the buffers of those
	stride Stride          // whose Count is the list's either way

	// Extents has, for each key, the range that holds all of its blocks.
	Extents []Extent
	byKey   map[uint64]int // unless there is just one
}

// An Extent is a range of a region. If one of its blocks wraps around, it ends at the greatest address.
type Extent struct{ Key, From, To uint64 }

func (x *Extent) include(addr uint64, n int) {
	end, wraps := bits.Add64(addr, uint64(n), 0)
	x.From, x.To = min(x.From, addr), max(x.To, end|-wraps)
}

// Set makes l the given blocks, which it keeps.
func (l *List) Set(blocks []Block) { l.SetOn(blocks, nil) }

// SetOn is Set for blocks whose buffers are given apart, unless device is nil.
func (l *List) SetOn(blocks []Block, device []memory.Buffer) {
	l.blocks, l.device, l.stride, l.Extents = blocks, device, Stride{Count: len(blocks)}, l.Extents[:0]
	clear(l.byKey)
	var x *Extent
	for i := range blocks {
		b := &blocks[i]
		if x == nil || x.Key != b.Region.Key {
			x = l.extend(b.Region.Key)
		}
		x.include(b.Region.Addr+uint64(b.Offset), l.sizeOf(i))
	}
}

// sizeOf returns the length of a block that was given by itself.
func (l *List) sizeOf(i int) int {
	if l.device != nil {
		return l.device[i].Len()
	}
	return len(l.blocks[i].Buf)
}

// extend returns the extent of a key, which may be new.
func (l *List) extend(key uint64) *Extent {
	if len(l.Extents) > 0 {
		if i := l.extentOf(key); l.Extents[i].Key == key {
			return &l.Extents[i]
		}
		if l.byKey == nil {
			l.byKey = map[uint64]int{}
		}
		l.byKey[key] = len(l.Extents)
	}
	l.Extents = append(l.Extents, Extent{Key: key, From: math.MaxUint64})
	return &l.Extents[len(l.Extents)-1]
}

// extentOf returns the index of a key's extent. The first is left out of the map.
func (l *List) extentOf(key uint64) int { return l.byKey[key] }

// SetStride makes the empty list l the blocks that s describes.
func (l *List) SetStride(s *Stride) error {
	if min(s.Size, s.Count, s.LocalStride, s.RemoteStride) < 0 {
		return errno.Invalid.With(fmt.Sprintf("%d blocks of %d bytes, %d apart here and %d there", s.Count, s.Size, s.LocalStride, s.RemoteStride))
	}
	if s.Buf != nil && s.Device.Len() > 0 {
		return errno.Invalid.With("both Buf and Device are set")
	}
	if s.Count > 1 && max(s.LocalStride, s.RemoteStride) > (math.MaxInt-s.Size)/(s.Count-1) {
		return errno.Invalid.With(fmt.Sprintf("%d blocks that span more than all memory", s.Count))
	}
	if l.stride = *s; s.Count > 0 {
		l.extend(s.Region.Key).include(s.Region.Addr+uint64(s.Offset), (s.Count-1)*s.RemoteStride+s.Size)
	}
	return nil
}

// Len returns the number of blocks. L may be nil.
func (l *List) Len() int {
	if l == nil {
		return 0
	}
	return l.stride.Count
}
