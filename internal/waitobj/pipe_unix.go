//go:build unix

package waitobj

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

type pipe struct{ read, write int }

func newPipe() (*pipe, error) {
	// The lock keeps a child from inheriting the ends before they are marked.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	for _, fd := range ends {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, true)
	}
	return &pipe{ends[0], ends[1]}, nil
}

func (p *pipe) fill() { _, _ = unix.Write(p.write, []byte{0}) }

func (p *pipe) drain() {
	var b [64]byte
	_, _ = unix.Read(p.read, b[:])
}

func (p *pipe) close() {
	_ = unix.Close(p.read)
	_ = unix.Close(p.write)
}
