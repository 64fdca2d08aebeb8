package suite

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"
	"time"
)

// An authority signs certificates. It is its own root.
type authority struct{ root *tls.Certificate }

func newAuthority(t testing.TB) authority {
	t.Helper()
	return authority{authority{}.sign(t, &x509.Certificate{IsCA: true, BasicConstraintsValid: true})}
}

// sign completes a certificate, which signs itself if a has no root yet.
func (a authority) sign(t testing.TB, template *x509.Certificate) *tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template.Subject.CommonName, template.NotAfter = rand.Text(), time.Now().Add(24*time.Hour)
	if a.root == nil {
		a.root = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, a.root.Leaf, public, a.root.PrivateKey))(t)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: must(x509.ParseCertificate(der))(t)}
}

// config returns one for loopback that trusts only a, and does not ask callers who they are.
func (a authority) config(t testing.TB, changes ...func(*tls.Config)) *tls.Config {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AddCert(a.root.Leaf)
	leaf := a.sign(t, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}})
	config := &tls.Config{Certificates: []tls.Certificate{*leaf}, RootCAs: roots, ClientCAs: roots}
	for _, change := range changes {
		change(config)
	}
	return config
}

func mutual(c *tls.Config)    { c.ClientAuth = tls.RequireAndVerifyClientCert }
func anonymous(c *tls.Config) { c.Certificates = nil }
