package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/child"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// A service is a command that takes two processes. The server is a listener, or else a peer that the command starts for itself.
type service struct {
	*control.Service
	*console
	peerFlags []string // for a peer of its own

	provider, host string
	listen, peer   bool
	addrs          []weft.Address // where the server is or will be, one for each provider
}

// addServerFlags adds those that make this side the server.
func (s *service) addServerFlags(f *pflag.FlagSet) {
	f.BoolVar(&s.listen, "listen", false, fmt.Sprintf("serve other hosts, at the address given or on port %d", s.Port))
	f.BoolVar(&s.peer, "peer", false, "serve the parent process")
	f.Lookup("peer").Hidden = true
}

func (s *service) serves() bool { return s.listen || s.peer }

// locate finds the server's address on each provider that has been chosen.
func (s *service) locate() error {
	choice, host, listen := s.provider, s.host, s.listen
	hints := s.Hints()
	hints.Provider = choice
	own := host == "" && !listen
	switch {
	case hasScheme(host):
		addr, err := hostAddress("", host, s.Port)
		if err != nil {
			return err
		}
		if hints.Provider = cmp.Or(choice, addr.Provider()); choice != "" {
			hints.Dest = addr // so that discovery refuses a provider that cannot use it
		}
	case listen && strings.Trim(host, "0123456789") == "":
		host = ":" + host
	case own:
		host = "127.0.0.1:0"
	case !listen && choice == "":
		// Even localhost may be a tunnel's end, so what stays on this host has to
		// be asked for.
		remote := hints
		remote.Caps |= weft.CapRemoteComm
		if _, err := weft.GetInfo(remote); err == nil {
			hints = remote
		}
	}
	infos, err := weft.GetInfo(hints)
	if err != nil {
		return err
	}
	providers := providersOf(infos)
	if listen && slices.Contains(providers, "auto") {
		// It takes the TCP port, and serves tcp's clients too.
		providers = slices.DeleteFunc(providers, func(name string) bool { return name == "tcp" })
	}
	if !own && choice == "" && slices.Contains(providers, "auto") {
		// That would need the same port, and auto moves to its fabric.
		providers = slices.DeleteFunc(providers, func(name string) bool { return name == "ofi" })
	}
	var refusal error
	for _, provider := range providers {
		if own && provider == "xdp" {
			refusal = errors.New("xdp works between two hosts or network namespaces: use --listen on one, and give its address on the other")
		} else if own && provider == "verbs" {
			// A device has no loopback address.
			s.addrs = append(s.addrs, infos[slices.IndexFunc(infos, func(info weft.Info) bool { return info.Provider == provider })].Src)
		} else if addr, err := hostAddress(provider, host, s.Port); err != nil {
			refusal = cmp.Or(refusal, err)
		} else if !listen || len(providers) == 1 || !offDevice(addr) {
			s.addrs = append(s.addrs, addr)
		}
	}
	if s.addrs == nil {
		return refusal
	}
	return nil
}

// offDevice reports whether addr is of verbs, and no RDMA device can listen there.
func offDevice(addr weft.Address) bool {
	if addr.Provider() != "verbs" {
		return false
	}
	_, err := weft.GetInfo(weft.Info{Provider: "verbs", Src: addr})
	return err != nil
}

// each gives every provider its turn, until ctx ends. One's failure does not keep the others from theirs.
func (s *service) each(ctx context.Context, turn func(weft.Address) error) error {
	for _, addr := range s.addrs {
		if err := turn(addr); ctx.Err() != nil || s.err != nil {
			return ctx.Err()
		} else if err != nil {
			s.failed = true
			s.complain(err)
		}
	}
	return nil
}

// visit calls work with the way to the server at addr. With no host it first starts that server.
func (s *service) visit(ctx context.Context, addr weft.Address, work func(control.Conn) error) error {
	var src weft.Address
	if s.host == "" {
		peer, err := child.Start(ctx, append([]string{s.Name, "--peer", addr.String()}, s.peerFlags...)...)
		if err != nil {
			return fmt.Errorf("%s: start a peer: %w", addr.Provider(), err)
		}
		defer peer.Stop() // a peer that fails also fails the work
		src, addr = addr, peer.Addr
	}
	link, err := s.Dial(ctx, src, addr)
	if err != nil {
		return err
	}
	defer link.Close()
	return work(link.Conn)
}
