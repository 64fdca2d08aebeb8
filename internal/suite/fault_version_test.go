//go:build unix

package suite

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

// faultOtherHello returns a hello of another version, with a card as short as version 1 has it.
func faultOtherHello(k kind, step wire.Step, version uint8) []byte {
	h := &wire.Hello{Step: step, Version: version, RDM: k.typ == weft.RDM, ID: 1, Services: ^wire.Services(0)}
	if h.RDM {
		h.Private = (&wire.Card{Version: wire.CardRendezvous, Port: 1, PID: 1, Nonce: 1}).Bytes()[:26]
	}
	return wire.AppendHello(nil, h)
}

// faultEachVersion gives test what an error about that version must say.
func faultEachVersion(test func(version uint8, config weft.Config, words []string)) {
	for _, version := range []uint8{1, wire.Version + 1} {
		for _, config := range []weft.Config{{}, keyed} {
			test(version, config, []string{fmt.Sprint("it has version ", version), fmt.Sprint("this endpoint version ", wire.Version)})
		}
	}
}

func TestFaultCallerOfAnotherVersionIsRefused(t *testing.T) {
	eachDoor(t, faultKinds(t), func(t *testing.T, d door) {
		faultEachVersion(func(version uint8, config weft.Config, words []string) {
			var log record
			logged := config
			logged.Logger = log.logger()
			server := d.serve(t, logged)
			// With a key, version 1 begins with the step that is Inquiry's here.
			for _, step := range []wire.Step{wire.Request, wire.Inquiry} {
				r := d.rogue(t).dial(server.addr)
				r.write(faultOtherHello(d.kind, step, version))
				answer := faultRead(r, wire.ParseHello)
				wantEqual(t, "step", answer.Step, wire.Reject)
				wantEqual(t, "reason", answer.Reason, wire.WrongVersion)
				wantEqual(t, "version", answer.Version, wire.Version)
				r.awaitEnd()
			}
			log.awaitLine(t, append(words, "WARN", weft.ErrProtocol.Error())...)
			d.enter(t, config, server.addr, server)
		})
	})
}

func TestFaultListenerOfAnotherVersionFailsTheDial(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		faultEachVersion(func(version uint8, config weft.Config, words []string) {
			for _, step := range []wire.Step{wire.Accept, wire.Reject} {
				r := k.rogue(t)
				n := faultDial(t, k, setup{config: config}, r.listen(k.fabric))
				n.send(t, weft.Op{})
				r.until("the dialer has spoken", func() bool { return len(r.got) > 0 })
				r.write(faultOtherHello(k, step, version))
				err := n.next(t, 0).Err
				wantMention(t, err, weft.ErrProtocol, words...)
				wantFailure(t, err, weft.ErrProtocol, false)
				r.awaitEnd()
			}
		})
	})
}

// Version 1 takes TLS for garbage, and does not say who it is.
func TestFaultListenerThatHangsUpOnAKeyMayBeOfVersion1(t *testing.T) {
	faultAtOnce(t, faultKinds(t, weft.MSG), func(t *testing.T, k kind) {
		r := k.rogue(t)
		n := faultDial(t, k, setup{config: keyed}, r.listen(k.fabric))
		n.send(t, weft.Op{})
		r.until("the handshake has begun", func() bool { return len(r.got) > 0 })
		r.hangUp()
		wantMention(t, n.next(t, 0).Err, weft.ErrConnRefused, "version 1", fmt.Sprint("version ", wire.Version))
	})
}
