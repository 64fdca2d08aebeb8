//go:build unix

package suite

import (
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/wire"
)

// faultBadHellos returns what a listener or a dialer must not take for a greeting.
func faultBadHellos(k kind) [][]byte {
	oversized := faultRequest(k)
	oversized[2] = 0xff
	return [][]byte{[]byte("GET / HTTP/1.1\r\n\r\n"), payload(1, 4096), oversized, slices.Concat(faultRequest(k), faultRequest(k))}
}

func TestFaultCallerThatBeginsWithGarbageIsDropped(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		server := faultListen(t, k, faultImpatient)
		// Half a request is dropped only when its time is up.
		for _, hello := range append(faultBadHellos(k), faultRequest(k)[:20]) {
			r := k.rogue(t).dial(server.addr)
			r.write(hello)
			r.awaitEnd()
			wantEqual(t, "bytes of answer", len(r.got), 0)
		}
		client := faultDial(t, k, setup{}, server.addr)
		flush(t, client, server.accept())
	})
}

func TestFaultListenerThatAnswersWithGarbageFailsTheDial(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		for _, hello := range faultBadHellos(k) {
			r := k.rogue(t)
			n := faultDial(t, k, faultUntimed, r.listen(k.fabric))
			n.send(t, weft.Op{})
			faultRead(r, wire.ParseHello)
			r.write(hello)
			wantFailure(t, n.next(t, 0).Err, weft.ErrProtocol, false)
			r.awaitEnd()
		}
	})
}
