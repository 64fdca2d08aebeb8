package model

import (
	"math/bits"
	"net/netip"
	"slices"

	"github.com/weft-fabric/weft/internal/rdma"
)

// A Link is where a device is, in the network and in its host.
type Link struct {
	Addrs     []netip.Addr
	Interface string
	PCI       string
	NUMA      int
}

// A PortState says whether a device's one port works.
type PortState int

// The states.
const (
	Up     PortState = iota
	Down             // the device says so, and no longer lists its addresses
	Silent           // all packets are lost, those of rdma_cm included, and nothing says so
)

// A Device is an [rdma.Device].
type Device struct {
	p    *Process
	link Link
	name string
	port PortState
}

// Device returns one of p's, from zero.
func (p *Process) Device(n int) *Device { return p.devices[n] }

// Info implements [rdma.Device].
func (d *Device) Info() rdma.Info {
	o := &d.p.options
	return rdma.Info{
		Name: d.name, PCI: d.link.PCI, NUMA: d.link.NUMA,
		Atomics: o.Atomics, Reads: 16, SRQ: !o.NoSRQ, XRC: o.XRC && !o.NoSRQ, Windows: !o.NoWindows,
		IWARP: o.IWARP, FixedIOVA: o.FixedIOVA, TellsLastReceive: true,
	}
}

// SetPort changes the port for d's process alone, also where others are on the same host.
func (d *Device) SetPort(s PortState) {
	defer d.p.lock()()
	if d.port = s; s == Down {
		d.alert(rdma.Alert{Kind: rdma.PortDown, Err: d.errDown()})
	}
	for i := range d.p.f.ids {
		i.release()
	}
}

func (d *Device) errDown() error { return rdma.ErrPortDown(d.name, 1) }

func (d *Device) alert(a rdma.Alert) {
	for _, q := range d.p.f.qps {
		for _, r := range q.refs {
			if r.device == d && r.tell != nil {
				r.tell(a)
			}
		}
	}
}

func (i *id) Watch(pair rdma.QP, f func(rdma.Alert)) error {
	defer i.p.lock()()
	r := pair.(*reference)
	switch err := i.call("Watch"); {
	case err != nil:
		return err
	case r.device != i.device():
		return i.p.misuse("Watch for a queue pair of another device")
	case r.device.port == Down:
		return r.device.errDown()
	}
	r.tell = f
	return nil
}

// deviceAt returns the one that has an address, or nil.
func (p *Process) deviceAt(ip netip.Addr) *Device {
	if n := slices.IndexFunc(p.devices, func(d *Device) bool { return slices.Contains(d.link.Addrs, ip) }); n >= 0 {
		return p.devices[n]
	}
	return nil
}

// source returns p's address that has the longest prefix in common with another.
func (p *Process) source(to netip.Addr) (best netip.Addr) {
	longest := -1
	for _, d := range p.devices {
		for _, ip := range d.link.Addrs {
			if n := commonBits(ip, to); ip.Is4() == to.Is4() && n > longest {
				best, longest = ip, n
			}
		}
	}
	return best
}

func commonBits(a, b netip.Addr) (n int) {
	x, y := a.As16(), b.As16()
	for i := range x {
		if n += bits.LeadingZeros8(x[i] ^ y[i]); x[i] != y[i] {
			break
		}
	}
	return n
}
