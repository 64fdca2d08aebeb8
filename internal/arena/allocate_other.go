//go:build !linux

package arena

// Without a transport that could map it, a block is ordinary memory.

func allocate(size int, _ bool) (fd int, mem []byte, err error) { return -1, make([]byte, size), nil }

func free(int, []byte) {}
