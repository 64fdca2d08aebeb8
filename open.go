package weft

import (
	"io"
	"slices"

	"github.com/weft-fabric/weft/internal/errno"
)

// Open returns an RDM endpoint that listens at address and is ready for use.
// The address may name a provider, as in "tcp://:7000" or "shm://name". The
// default, as in ":7000", is auto: shared memory to peers on this host, and to the
// rest tcp or, with package verbs or ofi, RDMA. With a port or name left out, as in "auto://", one is picked.
func Open(address string) (*Endpoint, error) {
	addr, err := ParseAddress(address)
	if err != nil {
		return nil, err
	}
	return OpenEndpoint(Info{Src: addr}, nil)
}

// OpenEndpoint is [Open] at info.Src, with a say in the endpoint's attributes
// and settings.
//
// The endpoint comes with an address vector and one completion queue of its own,
// which it closes with itself, and a domain that needs no closing. Regions and counters
// made from that domain are the caller's to close, before or after.
func OpenEndpoint(info Info, cfg *Config) (ep *Endpoint, err error) {
	if info.Endpoint.Type == MSG {
		return nil, opError("open", info.Src, errno.Invalid.With("a MSG endpoint comes from a Domain"))
	}
	var made []io.Closer
	defer func() {
		if slices.Reverse(made); err == nil {
			ep.owned = made[1:]
			return
		}
		for _, object := range made {
			_ = object.Close()
		}
		ep = nil
	}()
	domain, err := OpenDomain(info)
	if err != nil {
		return nil, err
	}
	// A new domain is open, so it makes these without fail. It holds nothing that
	// needs closing.
	av, _ := domain.NewAddressVector()
	cq, _ := domain.NewCompletionQueue()
	made = append(made, av, cq)
	if ep, err = domain.NewEndpoint(info, cfg); err != nil {
		return nil, err
	}
	made = append(made, ep)
	if err := ep.BindAddressVector(av); err != nil {
		return nil, err
	}
	if err := ep.BindCompletionQueue(cq, Send|Recv); err != nil {
		return nil, err
	}
	return ep, ep.Enable()
}

// Peer returns the handle of an address, by inserting it in ep's address vector,
// where each call counts as one [AddressVector.Insert], which [AddressVector.Remove] undoes.
// An address without a scheme is taken to be of ep's provider. Nothing is
// connected until the first operation.
func (ep *Endpoint) Peer(address string) (Peer, error) {
	addr, err := parseAddress(address, ep.provider.Name)
	if err != nil {
		return 0, err
	}
	av := ep.AddressVector()
	if av == nil {
		return 0, opError("insert", addr, errno.BadState.With("no address vector is bound"))
	}
	return av.Insert(addr)
}
