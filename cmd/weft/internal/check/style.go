package check

import "github.com/weft-fabric/weft"

// A style is a way to learn that an operation has ended.
type style string

const (
	queue            style = "queue"
	selective        style = "selective"
	injectComplete   style = "inject-complete"
	transmitComplete style = "transmit-complete"
	deliveryComplete style = "delivery-complete"
	counter          style = "counter"
	blocking         style = "blocking"
)

var (
	allStyles       = []style{queue, selective, injectComplete, transmitComplete, deliveryComplete, counter, blocking}
	postedStyles    = allStyles[:6]
	reportingStyles = allStyles[:5] // a success yields a completion
	onlyBlocking    = allStyles[6:]
)

var levels = map[style]weft.Flags{selective: weft.Report, injectComplete: weft.InjectComplete, transmitComplete: weft.TransmitComplete, deliveryComplete: weft.DeliveryComplete}

// flags returns what the style adds to an operation that counts as the event.
func (s style) flags(event weft.Flags) weft.Flags {
	if event == weft.Recv {
		return levels[s] & weft.Report
	}
	return levels[s]
}

// A progress is what a side does until an operation has ended.
type progress string

const (
	poll       progress = "poll"
	wait       progress = "wait"
	descriptor progress = "fd"
	idle       progress = "idle" // no call that makes progress
)

// modes returns those that go with s.
func (s style) modes() []progress {
	switch s {
	case blocking:
		return []progress{wait}
	case counter:
		return []progress{poll, wait, idle}
	}
	return []progress{poll, wait, descriptor, idle}
}
