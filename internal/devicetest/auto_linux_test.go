//go:build !portable

package devicetest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

func wantPath(n *node, provider, reason string) {
	n.t.Helper()
	if path := must(n.Path(n.peer))(n.t); path.Provider != provider || !strings.Contains(path.PassedOver, reason) {
		n.t.Errorf("got %+v, want %s because %s", path, provider, reason)
	}
}

func TestAutoPrefersTheDeviceToTCP(t *testing.T) {
	for _, typ := range []weft.EndpointType{weft.RDM, weft.MSG} {
		t.Run(typ.String(), func(t *testing.T) {
			s := ofType(typ)
			s.provider = "auto"
			a, b := pair(t, s, s)
			wantPath(a, "verbs", "shared memory could not be reached")
			wantIntact(a, b)
			check(t, a.Write(bounded(t), a.peer, b.register(make([]byte, long), readWrite).Remote(), 0, noise(long)))
			wantEqual(t, "bytes moved by the devices", a.Stats().DeviceBytes+b.Stats().DeviceBytes, 2*long)
		})
	}
}

func TestModelAutoSaysWhenItFallsBack(t *testing.T) {
	var log bytes.Buffer
	a, b := pair(t, setup{
		provider: "auto", config: weft.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))},
		prepare: func(n *node) {
			n.device.Inject(func(call string) error { return map[string]error{"NewQP": syscall.EIO}[call] })
		},
	}, setup{provider: "auto"})
	wantPath(a, "tcp", "RDMA could not be reached")
	pass(a, b, long)
	if check(t, a.Close()); !strings.Contains(log.String(), "falling back to tcp") {
		t.Errorf("the log does not say so:\n%s", &log)
	}
}

func TestAutoSaysThatThePeerHasNoDevice(t *testing.T) {
	a, _ := pair(t, setup{provider: "auto"}, setup{provider: "tcp"})
	wantPath(a, "tcp", "the peer does not offer RDMA")
}

func TestAutoKeepsOffTheDeviceUnderTLS(t *testing.T) {
	public, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{DNSNames: []string{"node"}, NotAfter: time.Now().Add(time.Hour)}
	der, roots := must(x509.CreateCertificate(rand.Reader, template, template, public, key))(t), x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der))(t))
	s := setup{provider: "auto", config: weft.Config{TLS: &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, RootCAs: roots, ServerName: "node",
	}}}
	a, _ := pair(t, s, s)
	wantPath(a, "tcp", "RDMA would not be encrypted")
	a.info.Src = must(weft.ParseAddress("verbs://:0"))(t)
	_, err = weft.OpenEndpoint(a.info, &s.config)
	wantError(t, err, weft.ErrNoSys)
}
