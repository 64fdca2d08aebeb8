package secure

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
)

// keyProtocol starts the name of the application protocol of a key's handshake.
const keyProtocol = "weft-key-"

var (
	errCallerHasNoKey    = errno.Access.With("the caller has no authorization key")
	errCallerHasOtherKey = errno.Access.With("the caller has another authorization key")
	errUnproved          = errno.Access.With("the peer did not prove the authorization key")
)

// A key is an authorization key in the form that package tls can prove, which has no
// pre-shared keys: all who hold it derive one Ed25519 key pair, and trust that alone.
type key struct {
	public ed25519.PublicKey
	config *tls.Config // for either side
}

func newKey(secret []byte) (*key, error) {
	derived, err := hkdf.Key(sha256.New, secret, nil, "weft authorization key", ed25519.SeedSize+16)
	if err != nil {
		return nil, errno.Invalid.Wrap(err)
	}
	private, protocol := ed25519.NewKeyFromSeed(derived[:ed25519.SeedSize]), keyProtocol+hex.EncodeToString(derived[ed25519.SeedSize:])
	k := &key{public: ed25519.PublicKey(private[ed25519.SeedSize:])}
	template := new(x509.Certificate)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, k.public, private)
	if err != nil {
		return nil, errno.Invalid.Wrap(err)
	}
	k.config = &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:   tls.RequireAnyClientCert,
		NextProtos:   []string{protocol},

		InsecureSkipVerify: true, // there is no chain or name, and verify checks the key
		VerifyConnection:   k.verify,
		GetConfigForClient: k.screen,

		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
	return k, nil
}

func (k *key) verify(state tls.ConnectionState) error {
	if len(state.PeerCertificates) == 0 || !k.public.Equal(state.PeerCertificates[0].PublicKey) {
		return errUnproved
	}
	return nil
}

// screen keeps the certificate from a caller that does not name our protocol, since
// it could test guesses at the key against that.
func (k *key) screen(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	switch named := hello.SupportedProtos; {
	case len(named) != 1 || !strings.HasPrefix(named[0], keyProtocol):
		return nil, errCallerHasNoKey
	case subtle.ConstantTimeCompare([]byte(named[0]), []byte(k.config.NextProtos[0])) == 0:
		return nil, errCallerHasOtherKey
	}
	return nil, nil
}
