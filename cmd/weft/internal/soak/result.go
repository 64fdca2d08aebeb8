package soak

import "slices"

// A Kind is a way to break a promise.
type Kind string

// The kinds. The first four leave a soak able to go on.
const (
	Lost      Kind = "lost"
	Repeated  Kind = "repeated"
	Reordered Kind = "reordered"
	Corrupt   Kind = "corrupt"
	Failed    Kind = "failed" // an operation between living processes, or a process
	Hung      Kind = "hung"
)

// Kinds lists them all.
var Kinds = []Kind{Lost, Repeated, Reordered, Corrupt, Failed, Hung}

// A Fault is one broken promise.
type Fault struct {
	Kind   Kind   `json:"fault"`
	Reason string `json:"reason"`
}

// Traffic counts sends and accesses.
type Traffic struct {
	Operations uint64 `json:"operations"` // that succeeded
	Bytes      uint64 `json:"bytes"`      // in those
	Canceled   uint64 `json:"canceled"`   // this includes receives
}

func (t *Traffic) add(more Traffic) {
	t.Operations += more.Operations
	t.Bytes += more.Bytes
	t.Canceled += more.Canceled
}

// A Result tells how a soak has gone so far.
type Result struct {
	Seconds float64 `json:"seconds"`
	Traffic
	Kills    int          `json:"kills"`
	Restarts int          `json:"restarts"`
	Stops    int          `json:"stops"`
	Cuts     int          `json:"rail_cuts,omitempty"` // times that a rail was made to fail
	Faults   map[Kind]int `json:"faults"`              // has every kind
	Memory   Memory       `json:"memory,omitzero"`     // at the end, unless the soak was too short to tell
}

// Passed reports that there was no fault and no growth.
func (r *Result) Passed() bool {
	faulty := slices.ContainsFunc(Kinds, func(kind Kind) bool { return r.Faults[kind] > 0 })
	return !faulty && (r.Memory.Flat || r.Memory == Memory{})
}
