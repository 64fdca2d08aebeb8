// Package shm is the transport between processes of one Linux host.
//
// The dialer passes a sealed memfd over a Unix socket. The memfd holds a ring
// for each direction; the socket stays open to wake a sleeping peer and to tell
// of its death. docs/wire.md specifies the layout.
//
// The peer can write to all of the shared memory at any time, so whatever is
// read from it is read once and checked before use.
package shm

// Name is that of the transport in its traits.
const Name = "shm"
