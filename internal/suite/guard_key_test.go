//go:build unix

package suite

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

var (
	theKey     = []byte("nobody-else-may-learn-these-bytes")
	keyed      = weft.Config{AuthKey: theKey}
	otherKeyed = weft.Config{AuthKey: theKey[1:]}
)

func TestOnlyTheSameKeyGetsIn(t *testing.T) {
	eachDoor(t, faultKinds(t), func(t *testing.T, d door) {
		var log record
		locked, open := d.serve(t, weft.Config{AuthKey: theKey, Logger: log.logger()}), d.serve(t, weft.Config{})
		wantMention(t, d.knock(t, otherKeyed, locked.addr), weft.ErrAccess, "another authorization key")
		wantMention(t, d.knock(t, weft.Config{}, locked.addr), weft.ErrAccess, "this endpoint has none")
		wantMention(t, d.knock(t, keyed, open.addr), weft.ErrAccess, "the listener has none")
		log.awaitLine(t, "WARN", "caller dropped", "another authorization key")
		log.awaitLine(t, "WARN", "caller dropped", "no authorization key")

		a, b := d.enter(t, keyed, locked.addr, locked)
		a.wantPath(t, a.peer, d.path, "")
		b.wantNoMessage(t, 0)
		wantEqual(t, "callers that were tried twice", log.lines("caller dropped"), 2)
	})
}

func TestKeyIsCopiedAndNeverEmpty(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		wantError(t, errorOf(weft.OpenEndpoint(k.info(t, setup{}), &weft.Config{AuthKey: []byte{}})), weft.ErrInvalid)
		key := slices.Clone(theKey)
		server := faultListen(t, k, setup{config: weft.Config{AuthKey: key}})
		clear(key)
		k.enter(t, keyed, server.addr, server)
	})
}

func TestKeyFileIsTheDefaultKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	check(t, os.WriteFile(path, fmt.Appendf(nil, "%s\n", theKey), 0o600))
	t.Setenv("FI_WEFT_AUTH_KEY_FILE", path)
	faultEachKind(t, func(t *testing.T, k kind) {
		server := faultListen(t, k, setup{})
		wantError(t, k.knock(t, otherKeyed, server.addr), weft.ErrAccess)
		k.enter(t, keyed, server.addr, server)
	})
}

func TestAcceptNeedsAListenerThatChecksAsMuch(t *testing.T) {
	encrypted := weft.Config{TLS: newAuthority(t).config(t)}
	faultInTurn(t, faultKindsWith(t, kind.hasTLS, weft.MSG), func(t *testing.T, k kind) {
		for _, test := range []struct{ listener, acceptor weft.Config }{
			{weft.Config{}, keyed},
			{otherKeyed, keyed},
			{keyed, weft.Config{AuthKey: theKey, TLS: encrypted.TLS}},
			{encrypted, keyed},
		} {
			listener, eq := k.listen(t, setup{config: test.listener})
			a := faultDial(t, k, setup{config: test.listener}, listener.Addr())
			request, b := awaitEvent(t, eq, weft.EventRequest).Request, k.bind(t, setup{})
			wantError(t, k.bind(t, setup{config: test.acceptor}).Accept(request, nil), weft.ErrAccess)
			check(t, b.Accept(request, nil)) // the request still stands, for one that asks for less
			flush(t, a, b)
		}
	})
}

func TestKeyIsInNoStreamOrLogAndItsHandshakeServesOnce(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, func(k kind) bool { return k.path == "tcp" }), func(t *testing.T, k kind) {
		var log record
		config := weft.Config{AuthKey: theKey, Logger: log.logger()}
		server := faultListen(t, k, setup{config: config})
		tap := newRelay(t, server.addr)
		a, _ := k.enter(t, config, tap.addr, server)
		check(t, a.Close())
		err := k.knock(t, weft.Config{AuthKey: append(slices.Clone(theKey), '!'), Logger: log.logger()}, server.addr)
		fmt.Fprintln(&log, err, a.Stats(), a.Info())
		part := theKey[:12]
		for _, form := range []string{string(part), hex.EncodeToString(part), base64.StdEncoding.EncodeToString(part), fmt.Sprintf("%d", part)[1:30]} {
			wantEqual(t, "seen as "+form, tap.up.has([]byte(form)) || tap.down.has([]byte(form)) || log.has([]byte(form)), false)
		}

		// A recorded caller gets as far as the listener's part of the handshake, and no further.
		caller := k.rogue(t).dial(server.addr)
		caller.write(tap.up.bytes())
		caller.awaitEnd()
		wantEqual(t, "plain text for a recorded caller", bytes.Contains(caller.got, []byte("WEFT")), false)

		k.wantImpostorCaught(t, tap.down.bytes())
	})
}

// wantImpostorCaught has a node with the key dial a listener, which answers with the given bytes.
func (k kind) wantImpostorCaught(t *testing.T, answer []byte) {
	t.Helper()
	r := k.rogue(t)
	n := faultDial(t, k, setup{config: keyed}, r.listen(k.fabric))
	n.send(t, weft.Op{Buf: []byte("private")})
	r.until("the handshake has begun", func() bool { return len(r.got) > 0 })
	r.write(answer)
	wantFailure(t, n.next(t, 0).Err, weft.ErrAccess, false)
	r.awaitEnd()
	wantEqual(t, "plain text for the impostor", bytes.Contains(r.got, []byte("WEFT")) || bytes.Contains(r.got, []byte("private")), false)
	wantEqual(t, "messages from it", n.Stats().ReceivedMessages, 0)
}

func TestListenerMustProveTheKey(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		accept := wire.Append(faultRequest(k), &wire.Frame{Kind: wire.Message, Flags: wire.Tagged})
		accept[1] = byte(wire.Accept)
		k.wantImpostorCaught(t, accept)
		k.wantImpostorCaught(t, wire.AppendHello(nil, &wire.Hello{Step: wire.Reject, Version: wire.Version, Reason: wire.Nearer, Private: []byte("x")}))
	})
}

func TestCertificateIsNoKey(t *testing.T) {
	lenient := newAuthority(t).config(t, func(c *tls.Config) { c.InsecureSkipVerify = true })
	faultAtOnce(t, faultKindsWith(t, kind.hasTLS), func(t *testing.T, k kind) {
		locked, certified := faultListen(t, k, setup{config: keyed}), faultListen(t, k, setup{config: weft.Config{TLS: lenient}})
		wantError(t, k.knock(t, weft.Config{TLS: lenient}, locked.addr), weft.ErrAccess)
		wantError(t, k.knock(t, keyed, certified.addr), weft.ErrAccess)
	})
}

// Whoever saw the listener's certificate could test guesses at the key against it.
func TestCallerWithoutTheKeyIsShownNothingToGuessAgainst(t *testing.T) {
	faultAtOnce(t, faultKindsWith(t, func(k kind) bool { return k.socket == "tcp" }), func(t *testing.T, k kind) {
		server := faultListen(t, k, setup{config: keyed})
		for _, protocols := range [][]string{nil, {"weft-key-00"}} {
			config := &tls.Config{InsecureSkipVerify: true, NextProtos: protocols, VerifyConnection: func(tls.ConnectionState) error {
				t.Error("the listener showed its certificate")
				return nil
			}}
			wantEqual(t, "the handshake failed", tls.Client(k.callSilently(t, server.addr, ""), config).Handshake() != nil, true)
		}
	})
}

func TestNothingCountsBeforeTheCallersProof(t *testing.T) {
	eachDoor(t, faultKinds(t), func(t *testing.T, d door) {
		server, message := d.serve(t, keyed), wire.Append(nil, &wire.Frame{Kind: wire.Message, Flags: wire.Tagged})
		for _, early := range [][]byte{message, faultRequest(d.kind), append(faultRequest(d.kind), message...)} {
			r := d.rogue(t).dial(server.addr)
			r.write(early)
			if r.awaitEnd(); len(r.got) > 0 {
				wantEqual(t, "the answer", faultRead(r, wire.ParseHello).Step, wire.Reject)
			}
		}
		_, b := d.enter(t, keyed, server.addr, server)
		b.wantNoMessage(t, 0)
	})
}
