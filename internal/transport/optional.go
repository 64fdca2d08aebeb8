package transport

import "time"

// A Socket is a Conn whose peer may be C libfabric. Its framing has no credit,
// heartbeat or farewell, so the engine falls back on the kernel's.
type Socket interface {
	Conn

	// Pause stops or resumes reading. Closed is not reported meanwhile.
	Pause(paused bool)

	// CloseWrite ends the outgoing stream.
	CloseWrite()

	// Answering reports false if the connection has broken, or if the peer's
	// kernel has left ours unanswered for about the timeout.
	Answering(timeout time.Duration) bool
}

// A Loan lets the peer read one buffer in place.
type Loan struct {
	Addr  uint64
	Guard uint64
}

// A Lender is a Conn whose peer can copy straight out of this process.
// Every method may decline, and the bytes then go through the stream.
type Lender interface {
	Conn

	// Lend describes b, which the caller keeps alive, to the peer.
	Lend(b []byte) (Loan, bool)

	// Revoke voids all loans made so far, as does Close: no Pull that reads
	// anything after it returns succeeds.
	Revoke()

	// Pull fills dst from the given offset of a buffer that the peer has lent.
	// If it declines, dst holds arbitrary bytes.
	Pull(dst []byte, loan Loan, offset int) bool
}
