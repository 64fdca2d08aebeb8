package sys

// rawCall is portableRawCall without its frames. The kernel overwrites
// the processor's record of return addresses, so each costs a misprediction.
//
//go:noescape
func rawCall(call uintptr, fd int, p *byte, n, flags uintptr, name *byte, nameLen uintptr) int
