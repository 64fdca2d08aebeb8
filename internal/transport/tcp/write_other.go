//go:build !unix

package tcp

import (
	"net"
	"runtime"
)

// writeNow takes nothing, since package net has no write here that does not block.
func writeNow(*net.TCPConn, []byte) int { return 0 }

// letWrite gives the writing goroutine a turn, which a caller that goes on to compute might not.
func letWrite() { runtime.Gosched() }
