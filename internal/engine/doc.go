// Package engine implements endpoints on top of any transport: connections,
// matching, rendezvous, credit, completions and progress.
//
// # Locking
//
// Endpoints that share a completion queue share a worker, whose one lock guards
// them, their connections and operations, and their transport. Unexported
// methods expect that lock to be held unless they say otherwise.
//
// # Progress
//
// Whoever polls or waits runs the worker's progress itself. A background
// goroutine takes over when they stop; see worker.
//
// Handling an event never writes to a connection. It queues frames and marks
// the connection dirty, and the worker flushes before it lets go of its lock.
// So a batch of arrivals costs one write, and no state is changed under a caller
// further up the stack.
//
// # Buffers
//
// A user's buffer is reachable only through its op, and is read or written only
// under the lock. Finishing an op, in success or not, is therefore the moment
// at which the buffer is the user's again. The one exception is a buffer lent
// to a peer, whose loan is revoked first.
package engine
