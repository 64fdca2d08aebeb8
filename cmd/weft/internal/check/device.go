package check

import (
	"slices"
	"strings"
	"sync"
)

// A placement is the set of sides whose buffers are on a device.
type placement uint8

const (
	atInitiator placement = 1 << iota
	atTarget
)

// DeviceMatrix is Matrix for CUDA's memory, at either side or both.
var DeviceMatrix = sync.OnceValue(func() (cases []*Case) {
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
