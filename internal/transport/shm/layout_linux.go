//go:build !portable

package shm

import (
	"structs"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/transport/ring"
)

const (
	line     = ring.Line
	bulkSize = 512 << 10

	// inBulk is added to the label of a record that is empty, and stands for so many bytes of the bulk area.
	inBulk = 1 << 31
)

// A channel is one direction. Fields that change at different times are two cache
// lines apart, since processors fetch lines in pairs.
type channel struct {
	_ structs.HostLayout

	// The bytes that the reader has finished with.
	ringTaken, bulkTaken atomic.Uint32
	_                    [2*line - 8]byte

	readerAsleep atomic.Uint32 // ring the doorbell after publishing a record
	_            [2*line - 4]byte
	writerAsleep atomic.Uint32 // ring the doorbell after making room
	_            [4]byte
	guardAddr    atomic.Uint64 // where the writer's private copy of guard is
	guard        atomic.Uint64 // what the writer's standing exports carry
	_            [2*line - 24]byte

	records ring.Memory
	_       [line]byte
}

// A segment is what two peers share. Index 0 is written by the dialer. The bulk
// areas take no memory until they are touched.
type segment struct {
	_        structs.HostLayout
	channels [2]channel
	_        [32 << 10]byte
	bulk     [2][bulkSize]byte
}

const segmentSize = 64<<10 + 2*bulkSize
