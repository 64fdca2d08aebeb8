package check

import (
	"slices"
	"strings"
	"sync"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cuda"
)

// A placement is the set of sides whose buffers are on a device.
type placement uint8

const (
	atInitiator placement = 1 << iota
	atTarget
)

// DeviceMatrix is Matrix for CUDA's memory, at either side or both.
func DeviceMatrix() []*Case { return deviceMatrix() }

var deviceMatrix = sync.OnceValue(func() (cases []*Case) {
	operations := deviceOperations()
	for i, name := range []string{"initiator", "target", "both"} {
		for _, c := range casesOf(operations) {
			c.Operation, c.placement = c.Operation+"-cuda-"+name, placement(i+1)
			cases = append(cases, c)
		}
	}
	return cases
})

// deviceOperations are the rows whose buffers are one piece or a list of blocks. Since each
// comes three times, the styles take turns.
func deviceOperations() (operations []operation) {
	names := []string{
		"send", "tagged", "data", "truncate", "peek-claim", "probe",
		"write", "write-data", "write-fence", "read", "read-again",
	}
	for _, o := range slices.Concat(messageOperations(), accessOperations(), mappedOperations(), transferOperations()) {
		listed := slices.Contains(names, strings.TrimSuffix(o.name, "-unexpected"))
		if listed || strings.Contains(o.name, "transfer-") && !strings.HasSuffix(o.name, "-mapped") {
			o.sparse = true
			operations = append(operations, o)
		}
	}
	return operations
}

func (s *side) usesDevice() bool {
	if s.route != nil {
		return s.placement&atInitiator != 0
	}
	return s.placement&atTarget != 0
}

func (b buffer) onDevice() bool { return b.device.Len() > 0 }

// twin returns the device's bytes for a part of b.mem, whose capacity tells where it starts.
func (b buffer) twin(part []byte) weft.DeviceBuffer {
	at := cap(b.mem) - cap(part)
	return b.device.Slice(at, at+len(part))
}

// fill is that of b, wherever it is.
func (s *side) fill(b buffer, data []byte) {
	if b.fill(data); b.onDevice() && s.err == nil {
		s.check("copy to the device", cuda.CopyToDevice(b.device, b.mem))
	}
}

// download has b.mem show what the device holds.
func (s *side) download(b buffer) {
	if b.onDevice() && s.err == nil {
		s.check("copy from the device", cuda.CopyToHost(b.mem, b.device))
	}
}

// blockList prepares blocks that are parts of b.mem.
func (b buffer) blockList(blocks []weft.Block) weft.BlockList {
	if !b.onDevice() {
		return weft.NewBlockList(blocks)
	}
	twins := make([]weft.DeviceBlock, len(blocks))
	for i, block := range blocks {
		twins[i] = weft.DeviceBlock{Buf: b.twin(block.Buf), Region: block.Region, Offset: block.Offset}
	}
	return weft.NewDeviceBlockList(twins)
}
