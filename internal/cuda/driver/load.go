package driver

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/weft-fabric/weft/internal/errno"
)

// oldest is the first version of CUDA that counts how often an IPC handle is open.
const oldest = 11010

// lib is filled by the first call of [Devices], and never changes afterwards.
var lib library

var loaded = sync.OnceValues(load)

// Devices returns at least one, in CUDA's order. It makes no context. The caller must not change the slice.
func Devices() ([]*Device, error) { return loaded() }

func load() ([]*Device, error) {
	handle, err := openLibrary()
	if err != nil {
		return nil, err
	}
	if err := bind(handle, 0); err != nil {
		return nil, absent(ErrNoDriver, err)
	}
	var version, count int32
	if err := lib.initialize.call(0); failedWith(err, noDevice) {
		return nil, absent(ErrNoDevice, err)
	} else if err != nil {
		return nil, absent(ErrNoDriver, err)
	}
	if err := lib.version.call(uintptr(unsafe.Pointer(&version))); err != nil {
		return nil, absent(ErrNoDriver, err)
	}
	if version < oldest {
		return nil, absent(ErrNoDriver, fmt.Errorf("it is for CUDA %d.%d, and Weft needs 11.1", version/1000, version%1000/10))
	}
	if err := bind(handle, int(version)); err != nil {
		return nil, absent(ErrNoDriver, err)
	}
	if err := lib.deviceCount.call(uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, absent(ErrNoDriver, err)
	}
	if count <= 0 {
		return nil, errno.NoSys.Wrap(ErrNoDevice)
	}
	devices := make([]*Device, count)
	for i := range devices {
		if devices[i], err = describe(i); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func absent(what, why error) error {
	return errno.NoSys.Wrap(fmt.Errorf("%w: %s", what, errno.Detail(why)))
}

// bind looks up the functions that a driver of some version may have.
func bind(handle uintptr, version int) error {
	for field := range reflect.TypeFor[library]().Fields() {
		since, _ := strconv.Atoi(field.Tag.Get("since"))
		if since > version {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("c"), "(")
		f := (*function)(unsafe.Add(unsafe.Pointer(&lib), field.Offset))
		*f = function{strings.TrimSuffix(name, "_v2"), symbol(handle, name)}
		if f.address == 0 && since == 0 {
			return fmt.Errorf("libcuda.so.1 is too old: it lacks %s", name)
		}
	}
	return nil
}
