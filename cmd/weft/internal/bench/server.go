package bench

import (
	"context"
	"fmt"
	"runtime"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// Service is the server's side. Each run is a session.
var Service = &control.Service{Name: "bench", Version: 5, Caps: weft.CapRMA | weft.CapAtomic, Receives: MaxUnmatched + 4*window, Session: serve}

func serve(ctx context.Context, c control.Conn) error {
	err := serveRun(ctx, c)
	if err != nil {
		_ = c.Send(ctx, reply{Status: control.StatusOf(err)}) // the client may be gone
	}
	return err
}

func serveRun(ctx context.Context, c control.Conn) error {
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
	p := test.form(&req.Options)
	l := newLink(ctx, c, &req, p)
	defer l.close()
	p.equipServer(l, req.Size)
	if l.postUnmatched(); l.err != nil {
		return l.err
	}
	if err := c.Send(ctx, reply{}); err != nil {
		return err
	}
	if err := l.admitCrowd(req.Crowd); err != nil {
		return err
	}
	runtime.GC() // now, rather than during a pass
	for allocs := uint64(0); ; {
		if err := c.Send(ctx, reply{Region: l.remote, Allocs: allocs, Path: l.devicePath()}); err != nil {
			return err
		}
		var o order
		err := c.Recv(ctx, &o)
		if err != nil || o.Count == 0 {
			return err
		}
		if o.Count < 0 || o.Count > MaxCount {
			return fmt.Errorf("count %d is not from 1 to %d", o.Count, MaxCount)
		}
		if allocs, err = l.pass(o.Count, func() { p.follow(l, o.Count) }); err != nil {
			return err
		}
	}
}
