package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/child"
)

// serve is the server's side: a listener's until it is interrupted, and a child's until its parent leaves.
// It also ends if one of its endpoints fails.
func (s *service) serve(cmd *cobra.Command) error {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	var mu sync.Mutex // each endpoint has a goroutine
	failed := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		s.complain(fmt.Errorf("a client's run failed: %w", err))
	}
	if s.peer {
		child.LeaveInterruptToParent()
		go func() {
			_, _ = io.Copy(io.Discard, cmd.InOrStdin())
			cancel()
		}()
		failed = func(error) {} // the parent reports it
	}
	var endpoints []*weft.Endpoint
	for _, addr := range s.addrs {
		ep, err := s.openListener(addr)
		if err != nil {
			return err
		}
		defer func() { _ = ep.Close() }() // a client notices what it has lost
		endpoints = append(endpoints, ep)
	}
	var wg sync.WaitGroup
	errs := make([]error, len(endpoints))
	for i, ep := range endpoints {
		s.announce(ep)
		wg.Go(func() {
			defer cancel()
			errs[i] = s.Serve(ctx, ep, failed)
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

// openListener opens an endpoint at addr, which may hold a host's name.
func (s *service) openListener(addr weft.Address) (*weft.Endpoint, error) {
	info := s.Hints()
	info.Src = addr
	// Discovery would narrow a wildcard to one interface.
	_, numeric := info.Src.AddrPort()
	if !numeric && !strings.Contains(info.Src.String(), "://:") {
		infos, err := weft.GetInfo(info)
		if err != nil {
			return nil, err
		}
		info.Src = infos[0].Src
	}
	return weft.OpenEndpoint(info, nil)
}

// announce tells the parent, or else the user, where ep is.
func (s *service) announce(ep *weft.Endpoint) {
	if s.peer {
		fmt.Fprintln(s.stdout, ep.Addr())
		return
	}
	provider := ep.Addr().Provider()
	v := invitation{command: s.Name + " " + quote(ep.Addr().String()), info: ep.Info(), udp: provider == "udp" || provider == "xdp", picks: s.Picks}
	if _, port, err := net.SplitHostPort(ep.Addr().Name()); err == nil && provider != "verbs" { // whose ports are not the host's
		v.ports = []string{port}
	}
	fmt.Fprint(s.stdout, v, describeBypass(bypassed(provider)))
}
