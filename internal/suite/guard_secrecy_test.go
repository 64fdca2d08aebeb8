//go:build unix

package suite

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"testing"

	"github.com/weft-fabric/weft"
)

// A credential is a key or an authority, in a form that can cross a childPipe.
type credential struct {
	Key     []byte
	Root    []byte
	RootKey ed25519.PrivateKey
}

func keyCredential(*testing.T) credential { return credential{Key: payload(1, 32)} }

func tlsCredential(t *testing.T) credential {
	root := newAuthority(t).root
	private, _ := root.PrivateKey.(ed25519.PrivateKey)
	return credential{Root: root.Certificate[0], RootKey: private}
}

func (c credential) config(t *testing.T) weft.Config {
	config := weft.Config{AuthKey: c.Key, MTU: 1500}
	if c.Root != nil {
		root := &tls.Certificate{Leaf: must(x509.ParseCertificate(c.Root))(t), PrivateKey: c.RootKey}
		config.TLS = authority{root}.config(t, mutual)
	}
	return config
}

// eachCredential runs test on the given kinds, with a key and with TLS.
func eachCredential(t *testing.T, kinds []kind, test func(*testing.T, kind, credential)) {
	faultAtOnce(t, kinds, func(t *testing.T, k kind) {
		t.Run("key", func(t *testing.T) { test(t, k, keyCredential(t)) })
		t.Run("tls", func(t *testing.T) { test(t, k, tlsCredential(t)) })
	})
}

// A guardedEcho is a child that sends one client's messages back.
type guardedEcho struct {
	*child
	addr weft.Address
}

func spawnGuardedEcho(t *testing.T, k kind, cred credential) guardedEcho {
	c := spawn(t, func(parent *childPipe) {
		server := faultListen(t, k, setup{config: childHear[credential](parent).config(t)})
		childTell(parent, server.addr)
		n := server.accept()
		go faultEcho(t.Context(), n.Endpoint)
		parent.await()
		childTell(parent, n.Stats())
	})
	childTell(c.childPipe, cred)
	return guardedEcho{c, childHear[weft.Address](c.childPipe)}
}

// wantUnbroken checks that the server and its client n still have the only connection
// that they ever had, and returns its path at each end. It can be called once.
func (e guardedEcho) wantUnbroken(n *node) (paths []weft.Path) {
	e.t.Helper()
	e.proceed()
	for _, s := range []weft.Stats{n.Stats(), childHear[weft.Stats](e.childPipe)} {
		wantEqual(e.t, "connections, connects and failures", [3]uint64{uint64(len(s.Peers)), s.Connects, s.Failures}, [3]uint64{1, 1, 0})
		paths = append(paths, s.Peers[0].Path)
	}
	return paths
}

func (n *node) wantEcho(t *testing.T, message []byte) {
	t.Helper()
	check(t, n.Send(bounded(t), n.peer, 0, message))
	wantBytes(t, must(n.Recv(bounded(t), n.peer, 0, make([]byte, len(message))))(t).Buf, message)
}

// tap returns the address of a relay to a listener, and what that relay sees.
func (k kind) tap(t *testing.T, to weft.Address) (weft.Address, []*record) {
	if k.path == "udp" {
		r := newPacketRelay(t, to)
		return r.addr, []*record{&r.seen}
	}
	r := newRelay(t, to)
	return r.addr, []*record{&r.up, &r.down}
}

// wantSecrecy trades messages through a relay, and checks whether that can read them.
func wantSecrecy(t *testing.T, k kind, cred credential, secret bool) {
	server := spawnGuardedEcho(t, k, cred)
	addr, seen := k.tap(t, server.addr)
	n := faultDial(t, k, setup{config: cred.config(t)}, addr)
	for _, size := range []int{small, 20 << 10, k.eager + 1} {
		message := payload(uint64(size), size)
		n.wantEcho(t, message)
		for _, stream := range seen {
			readable := stream.has(message[:16]) || stream.has(message[size/2:][:16]) || stream.has(message[size-16:])
			wantEqual(t, "the relay can read the message", readable, !secret)
		}
	}
	for _, path := range server.wantUnbroken(n) {
		wantEqual(t, "path", path, weft.Path{Provider: k.path, Encrypted: secret})
	}
}

func overNetwork(k kind) bool { return k.name == "tcp" || k.name == "udp" }

func TestRelayCannotReadMessagesUnderAKeyOrTLS(t *testing.T) {
	eachCredential(t, faultKindsWith(t, overNetwork), func(t *testing.T, k kind, cred credential) { wantSecrecy(t, k, cred, true) })
}

func TestRelayReadsMessagesWhosePathIsNotEncrypted(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, overNetwork), func(t *testing.T, k kind) { wantSecrecy(t, k, credential{}, false) })
}

func TestKeyOrTLSKeepsOthersOutAndTheNearestPath(t *testing.T) {
	eachCredential(t, faultKindsWith(t, kind.overIP), func(t *testing.T, k kind, cred credential) {
		server := spawnGuardedEcho(t, k, cred)
		wrong := []weft.Config{otherKeyed}
		if cred.Root != nil {
			distrustful, untrusted, foreign := cred.config(t), cred.config(t), newAuthority(t).config(t)
			distrustful.TLS.RootCAs = foreign.RootCAs
			untrusted.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &foreign.Certificates[0], nil }
			wrong = []weft.Config{distrustful, untrusted}
		}
		for _, config := range wrong {
			wantError(t, k.knock(t, config, server.addr), weft.ErrAccess)
		}
		n := faultDial(t, k, setup{config: cred.config(t)}, server.addr)
		n.wantEcho(t, payload(1, large))
		for _, path := range server.wantUnbroken(n) {
			wantEqual(t, "path", path.Provider, k.path)
		}
	})
}
