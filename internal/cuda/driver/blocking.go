package driver

import (
	"cmp"
	"runtime"
	"unsafe"

	"github.com/weft-fabric/weft/internal/memory"
)

// maxIdle is the number of streams that a device keeps between blocking copies.
const maxIdle = 8

// Write copies at least one byte from any host memory, and waits for that.
func (d *Device) Write(to uintptr, from []byte) error {
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(&from[0])
	return d.copyNow(memory.ToDevice, memory.Copy{To: to, From: uintptr(unsafe.Pointer(&from[0])), Len: len(from)})
}

// Read copies at least one byte to any host memory, and waits for that.
func (d *Device) Read(to []byte, from uintptr) error {
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(&to[0])
	return d.copyNow(memory.ToHost, memory.Copy{To: uintptr(unsafe.Pointer(&to[0])), From: from, Len: len(to)})
}

// Copy copies at least one byte to this device from any, and waits for that.
func (d *Device) Copy(to, from uintptr, size int) error {
	return d.copyNow(memory.Across, memory.Copy{To: to, From: from, Len: size})
}

// copyNow uses a stream, since the driver's own blocking copies may return before the device has the bytes.
func (d *Device) copyNow(way memory.Direction, c memory.Copy) error {
	q, err := d.takeQueue()
	if err != nil {
		return err
	}
	defer d.keepQueue(q)
	return cmp.Or(q.Start(way, []memory.Copy{c}), q.Wait())
}

func (d *Device) takeQueue() (*queue, error) {
	d.mu.Lock()
	if last := len(d.idle) - 1; last >= 0 {
		q := d.idle[last]
		d.idle = d.idle[:last]
		d.mu.Unlock()
		return q, nil
	}
	d.mu.Unlock()
	return d.newQueue()
}

func (d *Device) keepQueue(q *queue) {
	d.mu.Lock()
	room := len(d.idle) < maxIdle
	if room {
		d.idle = append(d.idle, q)
	}
	d.mu.Unlock()
	if !room {
		q.Close()
	}
}
