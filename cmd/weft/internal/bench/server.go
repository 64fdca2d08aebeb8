package bench

import (
	"context"
	"fmt"
	"runtime"

	"github.com/weft-fabric/weft"
)

// Hints returns what an endpoint for either side must offer.
func Hints() weft.Info {
	return weft.Info{Caps: weft.CapTagged | weft.CapDirectedRecv, Endpoint: weft.EndpointAttr{Type: weft.RDM}}
}

// Serve does the runs that clients ask of ep, one at a time, until ctx ends or
// ep fails. A run that fails is passed to failed, and harms no other.
func Serve(ctx context.Context, ep *weft.Endpoint, failed func(error)) error {
	for {
		c := &control{ctx: ctx, ep: ep}
		var req request
		err := c.recv(&req)
		if err == nil {
			err = serveRun(c, req)
		}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // this is how a server is stopped
		case err != nil && c.peer == weft.AnyPeer:
			return err
		case err != nil:
			_ = c.send(reply{Error: err.Error()}) // the client may be gone
			failed(err)
		}
	}
}

func serveRun(c *control, req request) error {
	test := Lookup(req.Test)
	switch {
	case req.Version != version:
		return fmt.Errorf("the client speaks version %d and the listener %d: use the same weft on both", req.Version, version)
	case test == nil:
		return fmt.Errorf("unknown test %.32q", req.Test)
	case req.Size < 0 || req.Size > MaxSize:
		return fmt.Errorf("size %d is not from 0 to %d", req.Size, MaxSize)
	}
	l := newLink(c, test.answerSize(req.Size), req.Size)
	runtime.GC() // now, rather than during a pass
	for allocs := uint64(0); ; {
		if err := c.send(reply{Allocs: allocs}); err != nil {
			return err
		}
		var o order
		err := c.recv(&o)
		if err != nil || o.Count == 0 {
			return err
		}
		if o.Count < 0 || o.Count > MaxCount {
			return fmt.Errorf("count %d is not from 1 to %d", o.Count, MaxCount)
		}
		if allocs, err = l.pass(o.Count, func() { test.follow(l, o.Count) }); err != nil {
			l.abandon()
			return err
		}
	}
}
