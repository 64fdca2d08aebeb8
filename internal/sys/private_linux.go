//go:build amd64 || arm64

package sys

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MapPrivate maps zeros at the page of an address, or elsewhere if that is not free.
func MapPrivate(near uintptr, size int) ([]byte, error) {
	const noFile = ^uintptr(0)
	at, _, err := unix.Syscall6(unix.SYS_MMAP, near, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, noFile, 0)
	if err != 0 {
		return nil, os.NewSyscallError("mmap", err)
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, at)), size), nil
}

// UnmapPrivate undoes MapPrivate.
func UnmapPrivate(b []byte) { _ = unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(b)), uintptr(len(b))) }
