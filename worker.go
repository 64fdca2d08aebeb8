package weft

import "github.com/weft-fabric/weft/internal/setup"

// A Worker lets endpoints that have no queue in common share what makes their progress: one lock,
// one goroutine, and the descriptors that it waits on. Whoever polls or waits for one of
// them then works for all. That suits many endpoints that are each lightly used.
//
// The zero value is ready for [Config.Worker]. It holds nothing while none of its endpoints
// and their queues is open.
type Worker struct{ groups setup.Groups }
