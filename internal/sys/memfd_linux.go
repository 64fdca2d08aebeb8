package sys

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/errno"
)

// fixedSize keeps a peer from shrinking a memfd, which would crash whoever has it mapped.
const fixedSize = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL

// NewShared returns a memfd of a fixed size, and a writable mapping of it.
// Unless writable is set, nobody else can get another.
func NewShared(size int, writable bool) (fd int, mem []byte, err error) {
	if fd, err = unix.MemfdCreate("weft", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING); err != nil {
		return -1, nil, os.NewSyscallError("memfd_create", err)
	}
	seals := fixedSize
	if !writable {
		seals |= unix.F_SEAL_FUTURE_WRITE
	}
	if err = unix.Ftruncate(fd, int64(size)); err == nil {
		mem, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, seals)
	}
	if err != nil {
		Unmap(mem)
		Close(fd)
		return -1, nil, os.NewSyscallError("memfd", err)
	}
	return fd, mem, nil
}

// MapShared maps all of a peer's memfd, once it is sure that no access can fault.
func MapShared(fd, protection int) ([]byte, error) {
	var (
		stat unix.Stat_t
		fs   unix.Statfs_t
	)
	seals, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0)
	if err != nil || seals&fixedSize != fixedSize ||
		unix.Fstat(fd, &stat) != nil || unix.Fstatfs(fd, &fs) != nil || fs.Type != unix.TMPFS_MAGIC {
		return nil, errno.Protocol.With("the peer's shared memory is not a sealed memfd")
	}
	mem, err := unix.Mmap(fd, 0, int(stat.Size), protection, unix.MAP_SHARED)
	return mem, os.NewSyscallError("mmap", err)
}

// Unmap undoes a mapping, unless mem is nil.
func Unmap(mem []byte) {
	if mem != nil {
		_ = unix.Munmap(mem)
	}
}
