// Package engine is the data path of endpoints on any transport: the protocols of messages and remote
// accesses. Who the peers are, and how connections to them come and go, is up to [session]. Its other
// parts own their state too: [progress], [complete], [match], [flow], [rma] and [blocks].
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
