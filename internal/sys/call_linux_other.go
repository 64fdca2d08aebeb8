//go:build linux && !amd64

package sys

func rawCall(call uintptr, fd int, p *byte, n, flags uintptr, name *byte, nameLen uintptr) int {
	return portableRawCall(call, fd, p, n, flags, name, nameLen)
}
