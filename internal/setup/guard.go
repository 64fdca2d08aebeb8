package setup

import (
	"crypto/sha256"
	"slices"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/transport/secure"
)

// setGuard applies the key, TLS and the ticket.
func (r *Request) setGuard(cfg *engine.Config) error {
	key, err := r.authKey()
	if err != nil {
		return err
	}
	if cfg.Guard, err = secure.NewGuard(r.TLS.Clone(), key); err != nil {
		return err
	}
	if cfg.Guard != nil {
		cfg.Transport.Secret, cfg.Transport.Trusts = true, false
	}
	cfg.KeyID = keyID(key)
	cfg.SetTicket(cfg.Ticket) // for the realm, which also depends on the key
	return nil
}

// authKey returns nil only if no key was meant, so that a mistake opens nothing.
func (r *Request) authKey() ([]byte, error) {
	switch path := fabric.EnvAuthKeyFile.Value(); {
	case len(r.AuthKey) > 0:
		return slices.Clone(r.AuthKey), nil
	case r.AuthKey != nil:
		return nil, errno.Invalid.With("the authorization key is empty")
	case path != "":
		return fabric.ReadKeyFile(path)
	}
	return nil, nil
}

// keyID stands for a key, which it does not reveal.
func keyID(key []byte) string {
	if key == nil {
		return ""
	}
	sum := sha256.Sum256(append([]byte("weft realm"), key...))
	return string(sum[:])
}
