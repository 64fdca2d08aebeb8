// Package ofi is the transport over a provider of the system's libfabric. Names are "host:port",
// and are TCP's. docs/ofi.md has the protocol.
//
// A connection is a TCP socket and a byte stream on the fabric. The stream is copied through
// buffers of the transport's and sent as numbered datagrams. All connections of a transport share
// one libfabric endpoint, or over IP one for each local address.
//
// The socket carries what providers differ in or lack: it brings the peer's opaque address, wakes a
// peer that has stopped polling, and tells of one that has closed or died. So no wait object is used.
//
// Only closing the shared endpoint would take a buffer back from a provider that works in software.
// Such a provider therefore never sees a user's memory, and only on one whose device reads and writes by
// itself, on a fabric that is trusted, is a connection also a [transport.Device].
//
// Completions only change a connection's state and mark it. Its handler is called later,
// from Poll, so that Settle can wait for the device at any time.
package ofi

// Name is the name of this transport.
const Name = "ofi"
