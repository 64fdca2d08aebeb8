//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"encoding/binary"
	"unsafe"

	"github.com/weft-fabric/weft"
)

type region struct {
	base
	*weft.Region
	device weft.DeviceBuffer // its memory, unless that is the host's
}

// localFlags are those of a registration that ask nothing of the region.
const localFlags = C.FI_RMA_EVENT | C.FI_HMEM_HOST_ALLOC | C.FI_HMEM_DEVICE_ONLY | 1<<41 // FI_MR_SINGLE_USE

//export weftRegister
func weftRegister(self *C.struct_object, parent C.handle_t, memory C.struct_vector, iface, device C.int, access, key, flags uint64) C.int {
	return open(self, parent, func(d *domain) (object, error) {
		if flags&^localFlags != 0 {
			return nil, errBadFlags
		}
		r := new(region)
		one, pieces, err := buffers(memory, 1)
		if err == nil {
			r.device, err = deviceMemory(memory, iface, device, flags)
		}
		if err != nil {
			return nil, err
		}
		mode, rights := d.info.Domain.MRMode, weft.Flags(access)&(weft.RemoteRead|weft.RemoteWrite)
		opts := &weft.RegionOptions{
			Key:     key,
			HasKey:  rights != 0 && mode&(weft.MRBasic|weft.MRProvKey) == 0,
			Virtual: mode&(weft.MRBasic|weft.MRVirtAddr) != 0,
		}
		mr := (*C.struct_fid_mr)(unsafe.Pointer(self))
		switch {
		case r.device.Len() > 0:
			mr.mem_desc = unsafe.Pointer(self)
			r.Region, err = d.RegisterDevice(r.device, rights, opts)
		case pieces != nil:
			r.Region, err = d.RegisterBufs(pieces, rights, opts)
		default:
			r.Region, err = d.Register(one, rights, opts)
		}
		if err == nil {
			mr.key = C.uint64_t(r.Remote().Key)
		}
		return r, err
	})
}

func (r *region) close() error { return r.Close() }

func (r *region) bind(other object, flags uint64) error {
	c, ok := other.(*counter)
	switch {
	case !ok:
		return invalid("only a counter can be bound to a region")
	case flags != C.FI_REMOTE_WRITE:
		return errBadFlags
	}
	return r.BindCounter(c.Counter)
}

func (r *region) control(command C.int, arg unsafe.Pointer) error {
	switch command {
	case C.FI_ENABLE, C.FI_REFRESH: // a region is open at once, and follows its pages
		return nil
	case C.FI_GET_RAW_MR:
		raw, remote := (*C.struct_fi_mr_raw_attr)(arg), r.Remote()
		if !copyOut(unsafe.Pointer(raw.raw_key), raw.key_size, binary.LittleEndian.AppendUint64(nil, remote.Key)) {
			return errTooSmall
		}
		*raw.base_addr = C.uint64_t(remote.Addr)
		return nil
	}
	return weft.ErrNoSys
}

func mapRawKey(raw *C.struct_fi_mr_map_raw) error {
	key := view(unsafe.Pointer(raw.raw_key), raw.key_size)
	if len(key) != 8 {
		return invalid("a raw key has 8 bytes")
	}
	*raw.key = C.uint64_t(binary.LittleEndian.Uint64(key))
	return nil
}
