// Package cuda adds the memory of NVIDIA's GPUs to a program that uses package weft:
//
//	import _ "github.com/weft-fabric/weft/cuda"
//
// [weft.DeviceBufferAt] then takes the program's allocations, from any binding and any context.
// A program that has no binding can use [Alloc] and the copies here.
//
// It needs no cgo. The driver's library, libcuda.so.1, is loaded when it is first needed, so the
// program is dynamically linked, but starts on a host without it. It needs Linux and a driver
// for CUDA 11.1 or later.
//
// Any goroutine may call any function, and its thread's current context stays as it was. Weft keeps
// the primary context of each device that it has used, which the program must not reset.
package cuda

import (
	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/cuda/driver"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
)

func init() { memory.Register(driver.Vendor{}) }

// Where CUDA cannot be used, errors wrap one of these.
var (
	// ErrNoLibrary means that libcuda.so.1 cannot be loaded, as in a container that was given no GPU.
	ErrNoLibrary = driver.ErrNoLibrary
	// ErrNoDriver means that the library is a stub, is too old, or finds no kernel driver that fits it.
	ErrNoDriver = driver.ErrNoDriver
	// ErrNoDevice means that the driver shows this process no GPU.
	ErrNoDevice = driver.ErrNoDevice
)

// A Device is a GPU.
type Device struct {
	Index  int    `json:"index"` // CUDA's ordinal, which CUDA_VISIBLE_DEVICES affects
	Name   string `json:"name"`
	Memory int    `json:"memory"` // in bytes, used or not
}

// Devices returns at least one device, or an error that says what is missing. It takes no memory on them.
func Devices() ([]Device, error) {
	found, err := driver.Devices()
	if err != nil {
		return nil, failure("list devices", err)
	}
	devices := make([]Device, len(found))
	for i, d := range found {
		devices[i] = Device{d.Index, d.Name, d.Memory}
	}
	return devices, nil
}

// failure returns err as a [weft.Error], so that it matches a [weft.Errno] too.
func failure(op string, err error) error {
	if err == nil {
		return nil
	}
	return &weft.Error{Op: op, Code: weft.Errno(errno.Of(err)), Err: detailError{err}}
}

// A detailError leaves out the words of its code, which say less than the driver's.
type detailError struct{ error }

func (e detailError) Error() string { return errno.Detail(e.error) }
func (e detailError) Unwrap() error { return e.error }
