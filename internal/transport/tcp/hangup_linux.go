//go:build portable

package tcp

import "golang.org/x/sys/unix"

// hungUp reports whether the peer has closed or the connection has broken.
func hungUp(fd uintptr) bool {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err != nil || info.State == unix.BPF_TCP_CLOSE || info.State == unix.BPF_TCP_CLOSE_WAIT
}
