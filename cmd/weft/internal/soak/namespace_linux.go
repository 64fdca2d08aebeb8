package soak

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

func newNamespace() (*namespace, error) {
	n, made := &namespace{calls: make(chan func())}, make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		n.thread = unix.Gettid()
		err := unix.Unshare(unix.CLONE_NEWNET)
		if made <- err; err == nil {
			for call := range n.calls {
				call()
			}
		}
	}()
	if err := <-made; err != nil {
		return nil, fmt.Errorf("rails need network namespaces; run as root, or under \"unshare -r\": %w", err)
	}
	return n, nil
}
