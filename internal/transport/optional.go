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

// A Drainer is a Conn that itself keeps what Write has taken until the peer has it.
type Drainer interface {
	Conn

	// Drain is Close that calls done, like a handler, once the peer has all of that
	// or is not going to get it. Close can still cut it short. If nothing is left
	// to get there, it reports false and does nothing.
	Drain(done func(error)) bool
}

// A Loan lets the peer read one buffer in place.
type Loan struct {
	Addr  uint64
	Guard uint64
	Block uint64 // the allocation that holds it, if the peer can map that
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
	// If it declines it may have changed dst, but leaves nothing there that was
	// read after the loan was revoked.
	Pull(dst []byte, loan Loan, offset int) bool
}

// A Chooser is a Transport with a faster way to peers on the same host.
type Chooser interface {
	Transport

	// Host returns a hash, not zero, that is the same throughout this host.
	Host() uint16

	// DialNear is Dial for what a NearListener's Near returned. The peer is told
	// that local is this end's name.
	DialNear(name, local string, cfg *Config, h Handler) (Conn, error)
}

// A NearListener is a Listener that has a second name for DialNear.
type NearListener interface {
	Listener
	Near() string
}
