package weft

import (
	"slices"

	"github.com/weft-fabric/weft/internal/engine/blocks"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/sys"
)

// A Block is a local buffer, and the place in a peer's region that it goes to or
// comes from.
type Block struct {
	Buf    []byte
	Region RemoteRegion
	Offset int
}

// A DeviceBlock is a [Block] whose local buffer is on a device.
type DeviceBlock struct {
	Buf    DeviceBuffer
	Region RemoteRegion
	Offset int
}

// A Stride describes blocks of one size that are evenly spaced on each side, such as the pages
// of a pool or the column of a matrix. Block i is the Size bytes at i*LocalStride in Buf, and at
// Offset + i*RemoteStride in Region.
type Stride struct {
	Buf    []byte
	Region RemoteRegion
	Offset int

	Size, Count               int
	LocalStride, RemoteStride int

	Device DeviceBuffer // instead of Buf
}

// A BlockList is blocks that have been prepared for a [Transfer]. It never changes, belongs to no
// endpoint, and can be in any number of transfers at once. The zero value is empty.
type BlockList struct{ selection blocks.Selection }

// NewBlockList prepares the given blocks. It keeps their buffers, but not the slice.
func NewBlockList(all []Block) BlockList {
	list := new(blocks.List)
	list.Set(sys.AliasAll[blocks.Block](slices.Clone(all)))
	return BlockList{blocks.Selection{List: list}}
}

// NewDeviceBlockList is [NewBlockList] for buffers on devices, which need not all be on the same.
func NewDeviceBlockList(all []DeviceBlock) BlockList {
	places, buffers := make([]Block, len(all)), make([]memory.Buffer, len(all))
	for i, b := range all {
		places[i], buffers[i] = Block{Region: b.Region, Offset: b.Offset}, memory.Buffer(b.Buf)
	}
	list := new(blocks.List)
	list.SetOn(sys.AliasAll[blocks.Block](places), buffers)
	return BlockList{blocks.Selection{List: list}}
}

// NewStridedList prepares the blocks that s describes, in a time and space that do not depend on their
// number. A block that lies outside its buffer or its region is bad only for a transfer that uses that side of it.
func NewStridedList(s Stride) (BlockList, error) {
	list := new(blocks.List)
	if err := list.SetStride(sys.Alias[blocks.Stride](&s)); err != nil {
		return BlockList{}, opError("prepare blocks", Address{}, err)
	}
	return BlockList{blocks.Selection{List: list}}, nil
}

// Len returns the number of blocks.
func (l BlockList) Len() int { return l.selection.Len() }

// Pick returns the blocks that have the given indices in the list as it was prepared. With no
// indices it is empty. They are not copied, and must not change while a transfer uses them.
func (l BlockList) Pick(indices []int) BlockList { return l.Pair(indices, indices) }

// Pair is Pick for two sides that number their blocks differently, as two pools of pages do. Its
// block i has the buffer of block local[i], and the place in a region of block remote[i].
func (l BlockList) Pair(local, remote []int) BlockList {
	return BlockList{blocks.Selection{List: l.selection.List, Picked: true, Local: local, Remote: remote}}
}

// A BlockError is the cause of an [Error] that one block of a transfer is to blame for.
type BlockError struct {
	Index int // in the transfer's blocks; after Pick or Pair, the position among the indices
	Err   error
}

// Error returns the index and the cause.
func (e *BlockError) Error() string { return (*blocks.Error)(e).Error() }

// Unwrap returns the cause.
func (e *BlockError) Unwrap() error { return e.Err }
