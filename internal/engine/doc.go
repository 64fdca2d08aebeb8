// Package engine implements endpoints on top of any transport: their peers and connections,
// and the protocols of messages and remote accesses. It is built on parts that each own their
// state: [progress], [complete], [match], [flow], [session], [rma], [blocks] and [av], and on [link].
//
// # Locking
//
// Endpoints that share a completion queue share a worker, whose one lock guards
// them, their connections and operations, and their transport. Unexported
// methods expect that lock to be held unless they say otherwise.
//
// # Buffers
//
// A user's buffer is reachable only through its posted receive or its op, and is read or
// written only under the lock. Ending the operation, in success or not, is therefore the moment
// at which the buffer is the user's again. The one exception is a buffer that has been exported
// to a peer, which is taken back first.
package engine
