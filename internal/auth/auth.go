// Package auth proves to each other that two sides hold the same key, without
// sending it. It does no I/O.
//
// Each side sends a random challenge. The dialer then sends its proof, and the
// listener its own only if that was right, so a stranger who calls learns nothing
// to guess the key against.
package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

const challengeSize = 32

// An Exchange is one side's part in one connection's proofs.
type Exchange struct {
	key        []byte
	challenges [2][]byte // the dialer's and the listener's, as far as they are known
	done       bool
}

const (
	dialer = iota
	listener
)

// New returns an exchange for key, which it does not change.
func New(key []byte) *Exchange { return &Exchange{key: key} }

// Done reports whether the other side has proved the key. A nil x has nothing to prove.
func (x *Exchange) Done() bool { return x == nil || x.done }

// Dial returns the dialer's first message.
func (x *Exchange) Dial() *wire.Hello { return x.challenge(dialer) }

// Dialer handles the listener's next message, and returns the reply, if any.
func (x *Exchange) Dialer(h *wire.Hello) (*wire.Hello, error) {
	switch {
	case x.challenges[listener] == nil && isChallenge(h):
		x.challenges[listener] = h.Private
		return x.proof(dialer), nil
	case x.challenges[listener] != nil && x.proves(listener, h):
		x.done = true
		return nil, nil
	case h.Step == wire.Reject && (h.Reason == wire.NoKey || h.Reason == wire.WrongKey):
		return nil, errno.Access.With(h.Reason.String())
	}
	return nil, errno.Access.With("the listener did not prove the authorization key")
}

// Listener handles the dialer's next message, and returns the reply. If that is a
// reject, there is an error too.
func (x *Exchange) Listener(h *wire.Hello) (*wire.Hello, error) {
	reason, why := wire.WrongKey, "the caller has another authorization key"
	switch {
	case x.challenges[dialer] == nil && isChallenge(h):
		x.challenges[dialer] = h.Private
		return x.challenge(listener), nil
	case x.challenges[dialer] == nil:
		reason, why = wire.NeedsKey, "the caller has no authorization key"
	case x.proves(dialer, h):
		x.done = true
		return x.proof(listener), nil
	}
	return &wire.Hello{Step: wire.Reject, Version: min(h.Version, wire.Version), Reason: reason}, errno.Access.With(why)
}

func isChallenge(h *wire.Hello) bool {
	return h.Step == wire.Challenge && len(h.Private) == challengeSize
}

func (x *Exchange) challenge(side int) *wire.Hello {
	x.challenges[side] = make([]byte, challengeSize)
	_, _ = rand.Read(x.challenges[side]) // documented never to fail
	return &wire.Hello{Step: wire.Challenge, Version: wire.Version, Private: x.challenges[side]}
}

// proof names its side, so that neither's can be played back as the other's.
func (x *Exchange) proof(side int) *wire.Hello {
	mac := hmac.New(sha256.New, x.key)
	mac.Write([]byte([...]string{dialer: "weft dialer", listener: "weft listener"}[side]))
	mac.Write(x.challenges[dialer])
	mac.Write(x.challenges[listener])
	return &wire.Hello{Step: wire.Proof, Version: wire.Version, Private: mac.Sum(nil)}
}

func (x *Exchange) proves(side int, h *wire.Hello) bool {
	return h.Step == wire.Proof && hmac.Equal(h.Private, x.proof(side).Private)
}
