package rails

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// Each device has its own key for memory. A place has room for four, so memory is pinned on the four
// devices that are nearest to it. The top byte of the address, which no pin uses, says which.
const (
	maxKeys   = 4
	maskShift = 56
)

var errNoDevice = errno.NotConnected.With("no rail with an RDMA device is up")

// A pin is memory on several devices.
type pin struct {
	parts []part // nearest first
	place transport.Place
}

type part struct {
	domain string
	transport.Pin
}

func newDevice(b *Bond) *Device {
	d := &Device{Bond: b}
	for _, e := range b.ends {
		if e.pinner != nil && d.indexOf(e) == wire.NoDevice {
			d.devices = append(d.devices, e)
		}
	}
	return d
}

func (e *end) domain() string {
	if e.pinner == nil {
		return ""
	}
	return e.pinner.Domain()
}

// indexOf returns the number by which the peer knows e's device. D may be nil.
func (d *Device) indexOf(e *end) uint8 {
	if d == nil {
		return wire.NoDevice
	}
	return uint8(slices.IndexFunc(d.devices, func(other *end) bool { return other.domain() == e.domain() })) // or NoDevice
}

// inUse returns a bit for each device that has a flow.
func (d *Device) inUse() (mask uint8) {
	for _, f := range d.flows {
		if f.pair != nil {
			mask |= 1 << d.indexOf(f.pair.end)
		}
	}
	return mask
}

// Domain implements [transport.Pinner]. Among more devices than a pin takes, those that reach this peer count.
func (d *Device) Domain() string {
	domain := "rails"
	for _, e := range d.devices {
		domain += fmt.Sprintf(" %q", e.domain())
	}
	if len(d.devices) > maxKeys {
		domain += fmt.Sprint(" ", d.inUse())
	}
	return domain
}

// Pin implements [transport.Pinner]. It does without a device that fails, if that leaves two which are
// in use. With one, the stream is the better way, since it can fail over.
func (d *Device) Pin(b memory.Run, rights transport.Rights) (transport.Pin, error) {
	inUse := d.inUse()
	if inUse == 0 {
		return nil, errNoDevice
	}
	seat, order := seatOf(&b), slices.Clone(d.devices)
	unused := func(e *end) uint8 { return ^inUse >> d.indexOf(e) & 1 }
	slices.SortStableFunc(order, func(a, b *end) int {
		return cmp.Or(cmp.Compare(unused(a), unused(b)), cmp.Compare(b.Seat.nearness(seat), a.Seat.nearness(seat)))
	})
	var (
		p       = new(pin)
		mask    uint8
		keys    [wire.MaxRails]uint64
		first   transport.Pin
		failure error
	)
	for _, e := range order {
		if len(p.parts) == maxKeys {
			break
		}
		on, err := e.pinner.PinLike(first, b, rights)
		if failure = cmp.Or(failure, err); err == nil {
			i := d.indexOf(e)
			p.parts, mask, keys[i] = append(p.parts, part{e.domain(), on}), mask|1<<i, on.Place().Key
			first = p.parts[0].Pin
		}
	}
	if bits.OnesCount8(mask&inUse) < min(2, bits.OnesCount8(inUse)) {
		p.Unpin()
		return nil, failure
	}
	var packed [maxKeys]uint64
	for i, key := range keys {
		if mask>>i&1 != 0 {
			packed[bits.OnesCount8(mask&(1<<i-1))] = key
		}
	}
	p.place = transport.Place{Addr: first.Place().Addr | uint64(mask)<<maskShift, Key: packed[0] | packed[1]<<32, Block: packed[2] | packed[3]<<32}
	return p, nil
}

// placeOn returns how f's device names the peer's memory, if it reaches that.
func placeOn(at transport.Place, f *flow) (_ transport.Place, ok bool) {
	mask := uint8(at.Addr >> maskShift)
	if f.device == nil || mask>>f.pair.theirs&1 == 0 {
		return at, false
	}
	i, words := bits.OnesCount8(mask&(1<<f.pair.theirs-1))%maxKeys, [...]uint64{at.Key, at.Block}
	return transport.Place{Addr: at.Addr & (1<<maskShift - 1), Key: uint64(uint32(words[i/2] >> (i % 2 * 32)))}, true
}

// rank returns how many of p's devices are nearer than e's.
func (p *pin) rank(e *end) int {
	for i := range p.parts {
		if p.parts[i].domain == e.domain() {
			return i
		}
	}
	return len(p.parts)
}

// on returns the part for e's device, or nil.
func (p *pin) on(e *end) transport.Pin {
	if i := p.rank(e); i < len(p.parts) {
		return p.parts[i].Pin
	}
	return nil
}

func (p *pin) Place() transport.Place { return p.place }

func (p *pin) Unpin() {
	for _, part := range p.parts {
		part.Unpin()
	}
}

// Export implements [transport.Direct].
func (d *Device) Export(b []byte) (transport.Place, transport.Pin, error) {
	p, err := d.Pin(memory.Run{Host: b}, transport.MayRead)
	if err != nil {
		return transport.Place{}, nil, err
	}
	return p.Place(), p, nil
}

// Revoke has nothing to do, since each export has a pin.
func (*Device) Revoke() {}

// Share declines, since a memory window ends with its connection.
func (*Device) Share(transport.Pin, memory.Run) transport.Pin { return nil }

// Shares implements [transport.Device].
func (*Device) Shares() bool { return false }

// Repin declines, since a pin for one device cannot become one for several.
func (*Device) Repin(transport.Pin, transport.Rights) (bool, error) { return false, nil }

// IsByDMABuf implements [transport.Device].
func (d *Device) IsByDMABuf(p transport.Pin) bool {
	all, ok := p.(*pin)
	return ok && d.devices[0].pinner.IsByDMABuf(all.parts[0].Pin)
}
