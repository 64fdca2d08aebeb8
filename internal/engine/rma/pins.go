package rma

import (
	"slices"

	"github.com/weft-fabric/weft/internal/transport"
)

// A region is pinned in a device's domain only once an admitted peer there has named its
// key. Domains come and go with their endpoints, so a pin that nobody uses is moved to
// the next that needs one, and a region keeps few of those.

// A regionPin is a region's pin in one domain.
type regionPin struct {
	transport.Pin
	domain   string                    // empty before its first use
	users    map[transport.Device]bool // whose peers have its place
	reserved bool                      // it holds the region's locked memory until Close
}

// Reserve gives a new region the pins that pin makes, even with an error. No peer can
// reach them yet.
func (r *Region) Reserve(pin func(*Region) ([]transport.Pin, error)) error {
	pins, err := pin(r)
	for _, p := range pins {
		r.pins = append(r.pins, &regionPin{Pin: p, reserved: true})
	}
	return err
}

// pinFor returns r's pin in c's domain, which stays there until c leaves.
func (r *Region) pinFor(c transport.Device, rights transport.Rights) (transport.Pin, error) {
	r.pinning.Lock()
	defer r.pinning.Unlock()
	p, err := r.pinOn(c, rights)
	if err != nil {
		return nil, err
	}
	if p.users == nil {
		p.users = map[transport.Device]bool{}
	}
	p.users[c] = true
	return p.Pin, nil
}

func (r *Region) pinOn(device transport.Device, rights transport.Rights) (*regionPin, error) {
	domain := device.Domain()
	if i := slices.IndexFunc(r.pins, func(p *regionPin) bool { return p.domain == domain }); i >= 0 {
		return r.pins[i], nil
	}
	for i, p := range r.pins {
		if len(p.users) > 0 {
			continue
		}
		if taken, err := device.Repin(p.Pin); err != nil {
			r.pins = slices.Delete(r.pins, i, i+1)
			return nil, err
		} else if taken {
			p.domain = domain
			return p, nil
		}
	}
	pin, err := device.Pin(r.Mem, rights)
	if err != nil {
		return nil, err
	}
	p := &regionPin{Pin: pin, domain: domain}
	r.pins = append(r.pins, p)
	return p, nil
}

// leave notes that c's peer has stopped using r. An only pin is kept for the next peer.
func (r *Region) leave(c transport.Device) {
	r.pinning.Lock()
	defer r.pinning.Unlock()
	i := slices.IndexFunc(r.pins, func(p *regionPin) bool { return p.users[c] })
	if i < 0 {
		return
	}
	p := r.pins[i]
	if delete(p.users, c); len(p.users) == 0 && !p.reserved && len(r.pins) > 1 {
		p.Unpin()
		r.pins = slices.Delete(r.pins, i, i+1)
	}
}

// Unpin frees the pins of a region that no worker uses.
func (r *Region) Unpin() {
	r.pinning.Lock()
	defer r.pinning.Unlock()
	for _, p := range r.pins {
		p.Unpin()
	}
	r.pins = nil
}
