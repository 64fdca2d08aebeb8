// Package tcp is the transport over TCP. Names are "host:port".
//
// On Linux it makes non-blocking system calls on sockets of its own. Elsewhere,
// and under the build tag "portable", it goes through package net.
package tcp

import "github.com/weft-fabric/weft/internal/transport"

func (*conn) Traits() transport.Traits {
	return transport.Traits{Name: "tcp", Eager: 256 << 10, Chunk: 1 << 20, Batch: 120 << 10, Costly: true, Volatile: true, Descriptor: true}
}

// Close implements [transport.Transport].
func (*Transport) Close() {}
