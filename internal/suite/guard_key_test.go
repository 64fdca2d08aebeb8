//go:build unix

package suite

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/auth"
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

func TestKeyIsInNoStreamOrLogAndItsProofsServeOnce(t *testing.T) {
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

		const size = 64 // of a challenge or proof
		caller := k.rogue(t).dial(server.addr)
		caller.write(tap.up.bytes()[:size])
		wantEqual(t, "the answer to an old challenge", faultRead(caller, wire.ParseHello).Step, wire.Challenge)
		caller.write(tap.up.bytes()[size : 2*size])
		wantEqual(t, "the answer to an old proof", faultRead(caller, wire.ParseHello).Reason, wire.WrongKey)
		caller.awaitEnd()

		k.wantImpostorCaught(t, func(r *faultRogue) {
			r.write(tap.down.bytes()[:size])
			faultRead(r, wire.ParseHello)
			r.write(tap.down.bytes()[size:])
		})
	})
}

// wantImpostorCaught has a node with the key dial a listener, which answers its challenge by script.
func (k kind) wantImpostorCaught(t *testing.T, script func(*faultRogue)) {
	t.Helper()
	r := k.rogue(t)
	n := faultDial(t, k, setup{config: keyed}, r.listen(k.fabric))
	n.send(t, weft.Op{Buf: []byte("private")})
	wantEqual(t, "the first step", faultRead(r, wire.ParseHello).Step, wire.Challenge)
	script(r)
	wantFailure(t, n.next(t, 0).Err, weft.ErrAccess, false)
	r.awaitEnd()
	wantEqual(t, "further bytes to the impostor", len(r.got), 0)
	wantEqual(t, "messages from it", n.Stats().ReceivedMessages, 0)
}

func TestListenerMustProveTheKey(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		challenge := wire.AppendHello(nil, auth.New(nil).Dial())
		accept := wire.Append(faultRequest(k), &wire.Frame{Kind: wire.Message, Flags: wire.Tagged})
		accept[1] = byte(wire.Accept)
		nearer := wire.AppendHello(nil, &wire.Hello{Step: wire.Reject, Version: wire.Version, Reason: wire.Nearer, Private: []byte("x")})
		for _, skip := range [][]byte{accept, nearer} {
			k.wantImpostorCaught(t, func(r *faultRogue) { r.write(skip) })
			k.wantImpostorCaught(t, func(r *faultRogue) {
				r.write(challenge)
				faultRead(r, wire.ParseHello)
				r.write(skip)
			})
		}
		k.wantImpostorCaught(t, func(r *faultRogue) {
			r.write(challenge)
			r.write(wire.AppendHello(nil, new(faultRead(r, wire.ParseHello))))
		})
	})
}

func TestNothingCountsBeforeTheCallersProof(t *testing.T) {
	eachDoor(t, faultKinds(t), func(t *testing.T, d door) {
		server, message := d.serve(t, keyed), wire.Append(nil, &wire.Frame{Kind: wire.Message, Flags: wire.Tagged})
		for _, early := range [][]byte{message, faultRequest(d.kind), append(faultRequest(d.kind), message...)} {
			for _, challenged := range []bool{false, true} {
				r := d.rogue(t).dial(server.addr)
				if challenged {
					r.write(wire.AppendHello(nil, auth.New(nil).Dial()))
					faultRead(r, wire.ParseHello)
				}
				r.write(early)
				if r.awaitEnd(); len(r.got) > 0 {
					wantEqual(t, "the answer", faultRead(r, wire.ParseHello).Step, wire.Reject)
				}
			}
		}
		_, b := d.enter(t, keyed, server.addr, server)
		b.wantNoMessage(t, 0)
	})
}
