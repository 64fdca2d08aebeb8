package tcp

import "golang.org/x/sys/unix"

// hungUp reports whether the peer has closed or the connection has broken.
func hungUp(fd uintptr) bool {
	const closed, closeWait = 0, 5 // netinet/tcp_fsm.h
	info, err := unix.GetsockoptTCPConnectionInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_CONNECTION_INFO)
	return err != nil || info.State == closed || info.State == closeWait
}
