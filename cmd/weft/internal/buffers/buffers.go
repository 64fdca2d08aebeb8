// Package buffers supplies the memory that operations use, on the host or on its first GPU.
package buffers

import (
	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cuda"
)

// A Buffer is memory on the host, or else on a device. Then Host is a copy, for filling and verifying.
type Buffer struct {
	Host   []byte
	Device weft.DeviceBuffer
}

// OnDevice reports whether operations are given b.Device.
func (b Buffer) OnDevice() bool { return b.Device != weft.DeviceBuffer{} }

// Part returns the buffer for a slice of b.Host, whose capacity tells where it starts.
func (b Buffer) Part(host []byte) Buffer {
	if at := cap(b.Host) - cap(host); b.OnDevice() {
		return Buffer{host, b.Device.Slice(at, at+len(host))}
	}
	return Buffer{Host: host}
}

// Operand returns what an operation is given, of which one is empty.
func (b Buffer) Operand() ([]byte, weft.DeviceBuffer) {
	if b.OnDevice() {
		return nil, b.Device
	}
	return b.Host, weft.DeviceBuffer{}
}

// Upload has the device, if there is one, hold what b.Host shows.
func (b Buffer) Upload() error { return cuda.CopyToDevice(b.Device, b.Host[:b.Device.Len()]) }

// Download is the reverse of Upload.
func (b Buffer) Download() error { return cuda.CopyToHost(b.Host[:b.Device.Len()], b.Device) }

// Register makes a region of b.
func (b Buffer) Register(d *weft.Domain, rights weft.Flags, opts *weft.RegionOptions) (*weft.Region, error) {
	if b.OnDevice() {
		return d.RegisterDevice(b.Device, rights, opts)
	}
	return d.Register(b.Host, rights, opts)
}

// BlockList prepares blocks that are slices of b.Host.
func (b Buffer) BlockList(blocks []weft.Block) weft.BlockList {
	if !b.OnDevice() {
		return weft.NewBlockList(blocks)
	}
	twins := make([]weft.DeviceBlock, len(blocks))
	for i, block := range blocks {
		twins[i] = weft.DeviceBlock{Buf: b.Part(block.Buf).Device, Region: block.Region, Offset: block.Offset}
	}
	return weft.NewDeviceBlockList(twins)
}

// A Store hands out memory that lasts until Free. Its methods return ordinary memory along with an error.
type Store struct{ frees []func() error }

// Host returns n bytes that suit any type, from [weft.Alloc] if they are to be shared.
func (s *Store) Host(n int, shared bool) (_ []byte, err error) {
	if shared && n > 0 {
		var b *weft.Buffer
		if b, err = weft.Alloc(n); err == nil {
			s.frees = append(s.frees, b.Free)
			return b.Bytes()[:n], nil
		}
	}
	return weft.Bytes(make([]uint64, (n+7)/8))[:n], err
}

// Device returns a buffer on the device, with host as its copy.
func (s *Store) Device(host []byte) (Buffer, error) {
	device, err := cuda.Alloc(0, len(host))
	s.frees = append(s.frees, func() error { return cuda.Free(device) })
	return Buffer{host, device}, err
}

// Free has no errors to tell: by now every result is in and checked, or the work has failed.
func (s *Store) Free() {
	for _, free := range s.frees {
		_ = free()
	}
	s.frees = nil
}
