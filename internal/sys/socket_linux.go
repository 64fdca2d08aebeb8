package sys

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Close closes fd unless it is negative.
func Close(fd int) {
	if fd >= 0 {
		_ = unix.Close(fd)
	}
}

// EpollPoll fetches the events that are ready and returns their number.
func EpollPoll(epoll int, events []unix.EpollEvent) int {
	n, _, err := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll),
		uintptr(unsafe.Pointer(unsafe.SliceData(events))), uintptr(len(events)), 0, 0, 0)
	if err != 0 {
		return 0
	}
	return int(n)
}

// Send writes a prefix of b to a socket. It raises no signal.
func Send(fd int, b []byte) (int, unix.Errno) {
	n := rawCall(unix.SYS_SENDTO, fd, unsafe.SliceData(b), uintptr(len(b)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, nil, 0)
	return n, unix.Errno(max(-n, 0))
}

// Recv reads from a socket.
func Recv(fd int, b []byte) (int, unix.Errno) {
	n := rawCall(unix.SYS_RECVFROM, fd, unsafe.SliceData(b), uintptr(len(b)), unix.MSG_DONTWAIT, nil, 0)
	return n, unix.Errno(max(-n, 0))
}

// portableRawCall makes a system call that has the arguments of sendto or fewer, and returns the
// count or the negated error.
func portableRawCall(call uintptr, fd int, p *byte, length, flags uintptr, name *byte, nameLen uintptr) int {
	n, _, err := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(p)), length, flags, uintptr(unsafe.Pointer(name)), nameLen)
	if err != 0 {
		return -int(err)
	}
	return int(n)
}

// Pieces are the buffers of one write. The zero value has none.
type Pieces struct{ iov []unix.Iovec }

// Add appends one.
func (p *Pieces) Add(b []byte) { p.iov = append(p.iov, iovec(b)) }

// IsFull reports whether the kernel would take no more.
func (p *Pieces) IsFull() bool { return len(p.iov) == 1024 }

// Send is [Send] for all of them, of which there is at least one. It leaves none.
func (p *Pieces) Send(fd int) (int, unix.Errno) {
	n, err := transfer(unix.SYS_SENDMSG, fd, p.iov, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	clear(p.iov)
	p.iov = p.iov[:0]
	return n, err
}

// Recv2 is Recv into a and, once that is full, b.
func Recv2(fd int, a, b []byte) (int, unix.Errno) {
	return transfer(unix.SYS_RECVMSG, fd, []unix.Iovec{iovec(a), iovec(b)}, unix.MSG_DONTWAIT)
}

func transfer(call uintptr, fd int, iov []unix.Iovec, flags uintptr) (int, unix.Errno) {
	msg := unix.Msghdr{Iov: &iov[0]}
	msg.SetIovlen(len(iov))
	n, _, err := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&msg)), flags)
	return int(n), err
}

func iovec(b []byte) unix.Iovec {
	v := unix.Iovec{Base: unsafe.SliceData(b)}
	v.SetLen(len(b))
	return v
}

// TCPInfo fills info, and reports whether it could.
func TCPInfo(fd int, info *unix.TCPInfo) bool {
	size := uint32(unsafe.Sizeof(*info))
	_, _, err := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(info)), uintptr(unsafe.Pointer(&size)), 0)
	return err == 0
}

// SendFD sends one packet on a Unix socket, with the descriptor passed.
func SendFD(fd int, b []byte, passed int) error {
	return os.NewSyscallError("sendmsg", unix.Sendmsg(fd, b, unix.UnixRights(passed), nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL))
}

// RecvFD reads one packet from a Unix socket, and the descriptor that came with
// it, or -1. The kernel closes any further ones.
func RecvFD(fd int, b []byte) (n, passed int, err unix.Errno) {
	var control struct {
		unix.Cmsghdr
		fd int32
	}
	iov := iovec(b)
	msg := unix.Msghdr{Iov: &iov, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&control))}
	msg.SetControllen(unix.CmsgLen(4))
	r, _, err := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&msg)), unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	if err != 0 || msg.Controllen == 0 || control.Level != unix.SOL_SOCKET || control.Type != unix.SCM_RIGHTS {
		return int(r), -1, err
	}
	return int(r), int(control.fd), 0
}
