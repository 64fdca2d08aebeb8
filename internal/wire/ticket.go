package wire

import (
	"crypto/hmac"
	"crypto/sha256"
)

// A Ticket is the secret that an endpoint wants its callers to know. Zero is none.
type Ticket [16]byte

// A Proof shows knowledge of a ticket, for one step of one dial.
type Proof [16]byte

// Prove returns the proof for a request with the given nonce, or for the answer to it.
// Without a ticket it is zero.
func (t Ticket) Prove(answer bool, nonce uint64) Proof {
	if t == (Ticket{}) {
		return Proof{}
	}
	role := "weft request"
	if answer {
		role = "weft answer"
	}
	mac := hmac.New(sha256.New, t[:])
	mac.Write(le.AppendUint64([]byte(role), nonce))
	return Proof(mac.Sum(nil))
}

// Accepts reports whether p is what Prove returns. Without a ticket any will do.
func (t Ticket) Accepts(p Proof, answer bool, nonce uint64) bool {
	want := t.Prove(answer, nonce)
	return t == Ticket{} || hmac.Equal(p[:], want[:])
}
