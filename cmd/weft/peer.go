package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/weft-fabric/weft"
)

// leaveInterruptToParent is for a child. Ctrl-C reaches both, and leaving first
// would look to the parent like a failure.
func leaveInterruptToParent() { signal.Ignore(os.Interrupt) }

// serveParent is the work of a child that is the server.
func (s service) serveParent(ctx context.Context, addrs []weft.Address, stdin io.Reader, stdout io.Writer) error {
	leaveInterruptToParent()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		cancel()
	}()
	announce := func(ep *weft.Endpoint) { _, _ = fmt.Fprintln(stdout, ep.Addr()) }
	return s.serve(ctx, addrs, announce, func(error) {}) // the parent reports it
}
