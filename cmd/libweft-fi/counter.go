//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/weft-fabric/weft"
)

type counter struct {
	base
	*weft.Counter
	wait    C.enum_fi_wait_obj
	domain  *domain
	awaited int // by so much deferred work, whose queue guards this
}

// eventsBytes is FI_CNTR_EVENTS_BYTES, which the oldest headers lack.
const eventsBytes = C.FI_CNTR_EVENTS_COMP + 1

//export weftOpenCounter
func weftOpenCounter(self *C.struct_object, parent C.handle_t, attr *C.struct_fi_cntr_attr) C.int {
	return open(self, parent, func(d *domain) (object, error) {
		switch {
		case attr == nil:
			attr = new(C.struct_fi_cntr_attr)
		case attr.flags != 0:
			return nil, errBadFlags
		case attr.events > eventsBytes:
			return nil, invalid("a counter counts operations or bytes")
		}
		c, err := &counter{wait: attr.wait_obj, domain: d}, checkWait(attr.wait_obj)
		if err == nil && attr.events == eventsBytes {
			c.Counter, err = d.NewByteCounter()
		} else if err == nil {
			c.Counter, err = d.NewCounter()
		}
		return c, err
	})
}

func (c *counter) close() error {
	if c.domain.work.uses(c) {
		return refusal(weft.ErrBusy, "deferred work uses the counter")
	}
	return c.Close()
}

func (c *counter) control(command C.int, arg unsafe.Pointer) error {
	return controlWait(c, c.wait, command, arg)
}

func counterAt(handle C.handle_t) *counter {
	c, _ := objectAt(handle).(*counter)
	return c
}

//export weftReadCounter
func weftReadCounter(handle C.handle_t, failures C.bool) uint64 {
	c := counterAt(handle)
	c.domain.makeWay()
	if value := c.Value(); !failures { // which makes progress for either
		return value
	}
	return c.Errors()
}

//export weftAddCounter
func weftAddCounter(handle C.handle_t, n uint64, failures C.bool) C.int {
	if c := counterAt(handle); failures {
		c.AddErrors(n)
	} else {
		c.Add(n)
	}
	return 0
}

//export weftSetCounter
func weftSetCounter(handle C.handle_t, n uint64, failures C.bool) C.int {
	if c := counterAt(handle); failures {
		c.SetErrors(n)
	} else {
		c.Set(n)
	}
	return 0
}

//export weftWaitCounter
func weftWaitCounter(handle C.handle_t, threshold uint64, timeout C.int) C.int {
	ctx, cancel := within(timeout)
	defer cancel()
	switch err := counterAt(handle).Wait(ctx, threshold); {
	case errors.Is(err, weft.ErrTimedOut):
		return -C.FI_ETIMEDOUT
	case errors.Is(err, weft.ErrIO):
		return -C.FI_EAVAIL
	default:
		return status(err)
	}
}
