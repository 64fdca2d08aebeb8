package model

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"os"
	"syscall"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
)

// Options describe a process and its devices, which are alike but for their links.
type Options struct {
	// Addrs are the first device's, by default 127.0.0.1 and ::1. Processes with the same
	// first address are on one host.
	Addrs     []netip.Addr
	Interface string // "lo" by default
	Others    []Link // are further devices: model1, model2 and so on

	LockLimit uint64 // bytes; zero for none
	MTU       int    // 4096 by default
	Atomics   rdma.Atomicity

	XRC, NoSRQ, NoInline, NoWindows bool
	// PeerMemory, if set, finds another device's memory by its address, as a kernel module can.
	PeerMemory func(addr uintptr, size int) []byte
	// AlwaysOpen has queue pairs allow reads and writes whatever is asked, as irdma's do.
	AlwaysOpen bool
	// These are as [rdma.Info] describes them. IWARP implies FixedIOVA, and rules out XRC, windows and atomics.
	FixedIOVA, IWARP bool
}

// Counts tell what a process has done and what it holds.
type Counts struct {
	Calls map[string]int // by the names of methods in package rdma
	Live  map[string]int // by kind: "ID", "PD", "CQ", "SRQ", "MR", "Window", "AH", "RC", "UD", "XRCSend", "XRCRecv"

	Locked, Queues      uint64 // bytes, and the part of those in queues
	LostReceives        int    // buffers of shared receive queues that queue pairs took with them
	Sent, Read, Written uint64 // bytes that its requests have moved
	Atomics             int
	Requests, Inlined   int // to send queues
	Completions         int // from them
}

// A Process is an [rdma.Library].
type Process struct {
	f       *Fabric
	options Options
	devices []*Device
	counts  Counts
	inject  func(call string) error
	losses  int // how many of its next packets are lost

	stalled, dead bool
}

// Process adds a process.
func (f *Fabric) Process(o Options) *Process {
	if len(o.Addrs) == 0 {
		o.Addrs = []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}
	}
	o.Interface, o.MTU, o.LockLimit = cmp.Or(o.Interface, "lo"), cmp.Or(o.MTU, 4096), cmp.Or(o.LockLimit, math.MaxUint64)
	if o.IWARP {
		o.XRC, o.NoWindows, o.Atomics, o.AlwaysOpen, o.FixedIOVA = false, true, rdma.NoAtomics, true, true
	}
	p := &Process{f: f, options: o, counts: Counts{Calls: map[string]int{}, Live: map[string]int{}}}
	for n, l := range append([]Link{{Addrs: o.Addrs, Interface: o.Interface}}, o.Others...) {
		p.devices = append(p.devices, &Device{p: p, link: l, name: fmt.Sprint("model", n)})
	}
	defer p.lock()()
	f.processes = append(f.processes, p)
	return p
}

// Counts returns a copy of the counts.
func (p *Process) Counts() Counts {
	defer p.lock()()
	c := p.counts
	c.Calls, c.Live = maps.Clone(c.Calls), maps.Clone(c.Live)
	return c
}

// Inject has f decide, under the fabric's lock, whether each call that can fail does.
// A call whose outcome is an event is also asked about with " event" after its name.
func (p *Process) Inject(f func(call string) error) {
	defer p.lock()()
	p.inject = f
}

// Stall stops or resumes the device's traffic. Events of rdma_cm still pass.
func (p *Process) Stall(stalled bool) {
	defer p.lock()()
	p.stalled = stalled
	p.f.resume()
}

// Kill does to peers what the death of the process would. Its objects are
// useless afterwards, but are still to be closed.
func (p *Process) Kill() {
	defer p.lock()()
	p.dead = true
	for i := range p.f.ids {
		if i.p == p {
			i.sever()
			i.tell(rdma.Event{Kind: rdma.DeviceRemoved, Err: errno.ConnReset})
		}
	}
	p.f.resume()
}

// Addresses implements [rdma.Library].
func (p *Process) Addresses() (all []rdma.Address, err error) {
	defer p.lock()()
	for _, d := range p.devices {
		for _, ip := range d.link.Addrs {
			if d.port != Down {
				all = append(all, rdma.Address{IP: ip, Interface: d.link.Interface, MTU: p.options.MTU, Device: d})
			}
		}
	}
	if len(all) == 0 {
		return nil, errno.NoData.With("no active port has an IP address")
	}
	return all, p.call("Addresses")
}

// LockLimit implements [rdma.Library].
func (p *Process) LockLimit() uint64 { return p.options.LockLimit }

// QueueBytes implements [rdma.Library].
func (p *Process) QueueBytes() uint64 {
	p.f.mu.Lock()
	defer p.f.mu.Unlock()
	return p.counts.Queues
}

// lockQueue counts the memory of a new queue.
func (p *Process) lockQueue(call string, bytes uint64) error {
	if bytes > p.options.LockLimit-p.counts.Locked {
		return os.NewSyscallError(call, syscall.ENOMEM)
	}
	p.counts.Locked += bytes
	p.counts.Queues += bytes
	return nil
}

func (p *Process) unlockQueue(bytes uint64) {
	p.counts.Locked -= bytes
	p.counts.Queues -= bytes
}

// lock is for calls outside the data path, since it allocates.
func (p *Process) lock() (unlock func()) {
	p.f.mu.Lock()
	return p.f.mu.Unlock
}

func (p *Process) host() netip.Addr       { return p.options.Addrs[0] }
func (p *Process) has(ip netip.Addr) bool { return p.deviceAt(ip) != nil }

// call counts a call, and returns the error that it is to fail with, if any.
func (p *Process) call(name string) error {
	switch p.counts.Calls[name]++; {
	case p.dead:
		return os.NewSyscallError(name, syscall.ESRCH)
	case p.inject != nil:
		return os.NewSyscallError(name, p.inject(name))
	}
	return nil
}

// misuse notes a fault, and returns an error for it.
func (p *Process) misuse(what string) error {
	p.f.fault("%s", what)
	return os.NewSyscallError(what, syscall.EINVAL)
}

// An object is anything that has to be closed, after those that depend on it.
type object struct {
	p          *Process
	pd         *pd // or nil
	kind       string
	dependents int
	closed     bool
}

func (p *Process) object(kind string) object {
	p.counts.Live[kind]++
	return object{p: p, kind: kind}
}

func (o *object) call(name string) error {
	if o.closed {
		return o.p.misuse(name + " on a closed " + o.kind)
	}
	return o.p.call(name)
}

// close reports false if o was closed already.
func (o *object) close() bool {
	if o.closed || o.dependents > 0 {
		o.p.f.fault("%s closed twice, or while in use", o.kind)
	}
	if o.closed {
		return false
	}
	if o.closed = true; o.pd != nil {
		o.pd.dependents--
	}
	if live := o.p.counts.Live; live[o.kind] == 1 {
		delete(live, o.kind)
	} else {
		live[o.kind]--
	}
	return true
}
