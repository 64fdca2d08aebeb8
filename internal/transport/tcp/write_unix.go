//go:build unix && (!linux || portable)

package tcp

import (
	"net"

	"golang.org/x/sys/unix"
)

// writeNow returns how much of b the kernel takes at once. A failure is left for a blocking write to find.
func writeNow(sock *net.TCPConn, b []byte) (n int) {
	if raw, err := sock.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.Write(int(fd), b) })
	}
	return max(n, 0)
}

// letWrite has nothing to do, since what is left has to wait for the peer anyway.
func letWrite() {}
