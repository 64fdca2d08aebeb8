//go:build unix

package pmi

import (
	"net"
	"os"
	"syscall"
)

// Inherit takes over the socket that the launcher has left open as fd. If fd is
// no connected socket, it is left alone.
func Inherit(fd int) (net.Conn, error) {
	if _, err := syscall.Getpeername(fd); err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "PMI_FD")
	defer func() { _ = file.Close() }() // the connection has a copy
	return net.FileConn(file)
}
