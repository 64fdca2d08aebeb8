package bench

import (
	"context"
	"fmt"
	"runtime"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// Service is the server's side. Each run is a session.
var Service = &control.Service{Name: "bench", Port: 47593, Version: 5, Caps: weft.CapRMA | weft.CapAtomic, Receives: MaxUnmatched + 4*window, Session: serve}

func serve(ctx context.Context, c control.Conn) (err error) {
	defer func() {
		if err != nil {
			_ = c.Send(ctx, reply{Status: control.StatusOf(err)}) // the client may be gone
		}
	}()
	var req request
	if err := c.Recv(ctx, &req); err != nil {
		return err
	}
	test := Lookup(req.Test)
	switch {
	case test == nil:
		return fmt.Errorf("unknown test %.32q", req.Test)
	case req.Crowd>>62 != 1 && req.Peers+req.IdlePeers > 0:
		return fmt.Errorf("tag %#x is not one for further peers", req.Crowd)
	case req.Size < 0 || req.Size > MaxSize:
		return fmt.Errorf("size %d is not from 0 to %d", req.Size, MaxSize)
	}
	if err := req.Check(test); err != nil {
		return err
	}
	l := newLink(ctx, c, req)
	defer l.close()
	l.pattern.equipServer(l, req.Size)
	l.postUnmatched()
	l.tell(reply{})
	l.admitCrowd(req.Crowd)
	runtime.GC() // now, rather than during a pass
	for allocs := uint64(0); ; {
		var o order
		l.tell(reply{Region: l.remote, Allocs: allocs, Path: l.devicePath()})
		if l.hear(&o); l.err != nil || o.Count == 0 {
			return l.err
		} else if o.Count < 0 || o.Count > MaxCount {
			return fmt.Errorf("count %d is not from 1 to %d", o.Count, MaxCount)
		}
		allocs = l.pass(o.Count, func() { l.pattern.follow(l, o.Count) })
	}
}
