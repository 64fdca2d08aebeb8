package tcp

import "golang.org/x/sys/windows"

// hungUp reports whether the peer has closed or the connection has broken.
func hungUp(fd uintptr) bool {
	const (
		tcpInfo           = windows.IOC_INOUT | windows.IOC_VENDOR | 39 // SIO_TCP_INFO
		closed, closeWait = 0, 7                                        // TCPSTATE
	)
	var (
		version [4]byte
		info    [88]byte // TCP_INFO_v0, which starts with the state
		size    uint32
	)
	err := windows.WSAIoctl(windows.Handle(fd), tcpInfo, &version[0], uint32(len(version)), &info[0], uint32(len(info)), &size, nil, 0)
	return err == nil && (info[0] == closed || info[0] == closeWait)
}
