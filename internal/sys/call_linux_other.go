//go:build linux && !amd64

package sys

func bufferCall(call uintptr, fd int, b []byte, flags uintptr) int {
	return portableBufferCall(call, fd, b, flags)
}
