// Package check runs the conformance matrix between a [Client] and a peer that
// has the [Service].
//
// A case is one operation at one size, on one type of endpoint, in one style of
// completion and one mode of progress. The client initiates it and the server is
// its target. Each follows its own script, and derives all data from the case's
// name, so a case does the same whether it runs alone or among others.
//
// The endpoints under test carry nothing else: the control has its own.
package check

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weft-fabric/weft"
)

// A Case is one point of the matrix.
type Case struct {
	Endpoint   string   `json:"endpoint"`
	Operation  string   `json:"operation"`
	Size       int      `json:"size"`
	Completion style    `json:"completion"`
	Progress   progress `json:"progress"`

	endpointType weft.EndpointType
	script       *script
	onDevice     role // whose buffers are there, if anyone's
}

// Name returns the name of c on a provider. Taken as a regular expression, it
// matches no other.
func (c *Case) Name(provider string) string {
	return fmt.Sprintf("%s/%s/%s/%d/%s/%s", provider, c.Endpoint, c.Operation, c.Size, c.Completion, c.Progress)
}

// An operation is a row of the matrix.
type operation struct {
	name   string
	sizes  []int
	styles []style
	// sparse gives each size one of the styles instead of all. It is for rows that
	// are many, and differ only in what they compute.
	sparse bool
	script
}

// A script says what each side does in a case.
type script struct {
	needs           weft.Caps
	initiate, serve func(*side)
}

// boundaries are the sizes at which a transfer changes its ways: what fits in a
// cache line or needs no credit, the inject size, what is copied or batched, the
// eager limits, and the chunks of a long one.
var boundaries = []int{0, 40, 56, 64, 1 << 10, 4 << 10, 8 << 10, 32 << 10, 64 << 10, 256 << 10, 1 << 20, largest}

const largest = 4 << 20

// sizesUpTo returns each boundary up to limit, with its neighbors.
func sizesUpTo(limit int) (sizes []int) {
	for _, b := range boundaries {
		if b <= limit {
			sizes = append(sizes, b-1, b, b+1)
		}
	}
	return sizes[1:]
}

// Matrix returns every case of host memory. The caller must not change them.
var Matrix = sync.OnceValue(func() []*Case {
	return casesOf(slices.Concat(messageOperations(), accessOperations(), atomicOperations(), refusalOperations(), mappedOperations(), transferOperations()))
})

// DeviceMatrix is Matrix for CUDA's memory, at either side or both.
var DeviceMatrix = sync.OnceValue(func() (cases []*Case) {
	operations := deviceOperations()
	for _, sides := range []role{initiator, target, both} {
		for _, c := range casesOf(operations) {
			c.Operation, c.onDevice = c.Operation+"-cuda-"+string(sides), sides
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

func casesOf(operations []operation) (cases []*Case) {
	for i, typ := range []weft.EndpointType{weft.RDM, weft.MSG} {
		for j := range operations {
			cases = operations[j].appendCases(cases, typ, i+j)
		}
	}
	return cases
}

// appendCases crosses sizes with styles. The modes of progress take turns, from
// the given one on, so that each meets every style and nearly every size:
// crossing them too would take four times as long.
func (o *operation) appendCases(cases []*Case, typ weft.EndpointType, turn int) []*Case {
	endpoint := strings.ToLower(strings.TrimPrefix(typ.String(), "FI_EP_"))
	for i, size := range o.sizes {
		for j, style := range o.styles {
			modes, n := style.modes(), turn+i+j
			// Crossed in full, the three largest sizes would be most of all the bytes.
			if size >= largest-1 && len(o.styles) > 1 && n%3 != 0 {
				continue
			}
			if o.sparse {
				if (turn+i)%len(o.styles) != j {
					continue
				}
				n = (turn + i) / len(o.styles)
			}
			cases = append(cases, &Case{endpoint, o.name, size, style, modes[n%len(modes)], typ, &o.script, ""})
		}
	}
	return cases
}

// lack says what keeps a provider from c, given its offer for that type of
// endpoint. It is empty if nothing does.
func (c *Case) lack(offer weft.Info) string {
	switch missing := (c.script.needs | weft.CapMsg) &^ offer.Caps; {
	case offer == weft.Info{}:
		return "no " + c.endpointType.String()
	case missing != 0:
		return "no " + missing.String()
	case c.Size > offer.Endpoint.MaxMsgSize:
		return fmt.Sprintf("no more than %d bytes at a time", offer.Endpoint.MaxMsgSize)
	case c.Completion == counter && offer.Domain.Counters == 0:
		return "no counters"
	case c.Progress == descriptor && !hasDescriptors:
		return errNoDescriptors.Error()
	}
	return ""
}
