package sys

// bufferCall is portableBufferCall without its three frames. The kernel overwrites
// the processor's record of return addresses, so each costs a misprediction.
//
//go:noescape
func bufferCall(call uintptr, fd int, b []byte, flags uintptr) int
