package cuda

import (
	"fmt"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/cuda/driver"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
)

// Alloc returns size bytes on the device with the given index. They are not cleared, and last until [Free].
func Alloc(device, size int) (_ weft.DeviceBuffer, err error) {
	defer func() { err = failure("allocate", err) }()
	devices, err := driver.Devices()
	switch {
	case err != nil:
		return weft.DeviceBuffer{}, err
	case device < 0 || device >= len(devices):
		return weft.DeviceBuffer{}, errno.Invalid.Wrap(fmt.Errorf("%w with index %d: the last is %d", ErrNoDevice, device, len(devices)-1))
	case size < 0:
		return weft.DeviceBuffer{}, errno.Invalid.With(fmt.Sprintf("cannot allocate %d bytes", size))
	case size == 0:
		return weft.DeviceBuffer{}, nil
	}
	addr, err := devices[device].Alloc(size)
	if err != nil {
		return weft.DeviceBuffer{}, err
	}
	return weft.DeviceBuffer(memory.On(devices[device], addr, size)), nil
}

// Free takes back the whole of a buffer from [Alloc], which no operation or region may still use.
// It may wait for the device's kernels. To free the zero value does nothing.
func Free(b weft.DeviceBuffer) (err error) {
	defer func() { err = failure("free", err) }()
	if b == (weft.DeviceBuffer{}) {
		return nil
	}
	d, err := deviceOf(b)
	if err != nil {
		return err
	}
	return d.Free(b.Addr(), b.Len())
}

func deviceOf(b weft.DeviceBuffer) (*driver.Device, error) {
	d, ok := memory.Buffer(b).Device().(*driver.Device)
	if !ok {
		return nil, errno.Invalid.With(fmt.Sprintf("%v are not CUDA's", b))
	}
	return d, nil
}
