//go:build !portable

package shm

import (
	"structs"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/transport/slots"
)

const (
	line      = 64
	smallSize = 5 << 10
	bulkSize  = 512 << 10
)

// The places of a piece. A slot's label is place << placeShift | length.
const (
	inSlot = iota
	inSmall
	inBulk

	placeShift = 28
	lengthMask = 1<<placeShift - 1
)

// A ring is one direction. Fields that change at different times are two cache
// lines apart, since processors fetch lines in pairs.
type ring struct {
	_ structs.HostLayout

	// How much the reader has finished with: slots, and bytes of each area.
	taken [3]atomic.Uint32
	_     [2*line - 12]byte

	readerAsleep atomic.Uint32 // ring the doorbell after filling a slot
	_            [2*line - 4]byte
	writerAsleep atomic.Uint32 // ring the doorbell after making room
	_            [4]byte
	guardAddr    atomic.Uint64 // where the writer's private copy of guard is
	guard        atomic.Uint64 // what the writer's standing loans carry
	_            [2*line - 24]byte

	slots slots.Ring
	small [smallSize]byte
}

// A segment is what two peers share. Index 0 is written by the dialer. The bulk
// areas take no memory until they are touched.
type segment struct {
	_     structs.HostLayout
	rings [2]ring
	_     [64<<10 - 2*(6*line+slots.Count*line+smallSize)]byte
	bulk  [2][bulkSize]byte
}

const segmentSize = 64<<10 + 2*bulkSize
