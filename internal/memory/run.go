package memory

import "github.com/weft-fabric/weft/internal/sys"

// A Run is contiguous bytes of either kind. At most one of its fields has any.
type Run struct {
	Host   []byte
	Device Buffer
}

// Len returns the number of bytes.
func (r *Run) Len() int { return len(r.Host) + r.Device.size }

// IsDevice reports whether r has bytes on a device.
func (r *Run) IsDevice() bool { return r.Device.size > 0 }

// Addr returns that of the first byte, which r has.
func (r *Run) Addr() uint64 {
	if r.IsDevice() {
		return uint64(r.Device.addr)
	}
	return sys.Address(&r.Host[0])
}

// Slice is r[from:to].
func (r *Run) Slice(from, to int) Run {
	if r.IsDevice() {
		return Run{Device: r.Device.Slice(from, to)}
	}
	return Run{Host: r.Host[from:to]}
}

// Holds reports whether all of inner lies in r. Neither is empty.
func (r *Run) Holds(inner *Run) bool {
	return r.Device.device == inner.Device.device && inner.Len() <= r.Len() && inner.Addr()-r.Addr() <= uint64(r.Len()-inner.Len())
}

// Extend makes next a part of r if it follows that, in what r was sliced from, and reports whether it does.
func (r *Run) Extend(next *Run) bool {
	if b, more := &r.Device, &next.Device; more.size > 0 {
		if b.device != more.device || b.addr+uintptr(b.size) != more.addr || b.room < more.size {
			return false
		}
		b.size, b.room = b.size+more.size, b.room-more.size
		return true
	}
	n, more := len(r.Host), len(next.Host)
	if more == 0 || cap(r.Host)-n < more || &r.Host[:n+1][n] != &next.Host[0] {
		return false
	}
	r.Host = r.Host[:n+more]
	return true
}
