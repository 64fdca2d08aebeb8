package check

import "github.com/weft-fabric/weft"

// A fault is a reason for a target to refuse an access.
type fault struct {
	name string
	code weft.Errno
	// spoil changes the last segment, so that those before it would do.
	spoil func(last *weft.RemoteRegion, whole weft.RemoteRegion)
}

var (
	noRight      = fault{name: "rights", code: weft.ErrAccess}
	closedRegion = fault{name: "closed", code: weft.ErrNoKey}
	misaligned   = fault{"misaligned", weft.ErrInvalid, func(last *weft.RemoteRegion, _ weft.RemoteRegion) { last.Addr-- }}

	faults = []fault{
		{"key", weft.ErrNoKey, func(last *weft.RemoteRegion, _ weft.RemoteRegion) { last.Key++ }},
		{"overrun", weft.ErrRange, func(last *weft.RemoteRegion, _ weft.RemoteRegion) { last.Addr += 8 }},
		{"underrun", weft.ErrRange, func(last *weft.RemoteRegion, whole weft.RemoteRegion) { last.Addr = whole.Addr - 8 }},
		noRight,
		closedRegion,
	}
)

// refusals returns the accesses that have a fault.
func refusals() (all []access) {
	for _, f := range faults {
		all = append(all, access{writing, 0, f}, access{reading, 0, f}, access{updating, 0, f})
	}
	return append(all, access{updating, 0, misaligned})
}

func (a access) title() string { return "refuse-" + a.word + "-" + a.fault.name }

func refusalOperations() (operations []operation) {
	for _, a := range refusals() {
		sizes := []int{8, 8<<10 + 1, a.long, 1<<20 + 1} // whole, copied or not, and offered first on each transport
		if a.verb == updating {
			sizes = []int{8, a.long}
		}
		operations = append(operations, operation{a.title(), sizes, allStyles, false, a.script()})
	}
	return operations
}

// rights returns those of a region that lacks only what a's fault says.
func (a access) rights() weft.Flags {
	switch {
	case a.fault.name != noRight.name:
		return weft.RemoteRead | weft.RemoteWrite
	case a.verb == reading:
		return weft.RemoteWrite
	}
	return weft.RemoteRead
}
