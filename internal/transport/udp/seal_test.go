package udp

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/wire"
)

const epochPackets = 1 << 22

var sealSecret = []byte("what both ends have from the TLS")

// sealByTheBook seals p as docs/wire-udp.md says, for an end that has sent nothing in the clear.
func sealByTheBook(tb testing.TB, count uint64, p wire.Packet) []byte {
	info := fmt.Sprintf("weft udp %d 0 %d", p.ID&1^1, count/epochPackets)
	key := expect.Value(hkdf.Expand(sha256.New, sealSecret, info, 16))(tb)
	gcm := expect.Value(cipher.NewGCM(expect.Value(aes.NewCipher(key))(tb)))(tb)
	header, nonce := wire.AppendSealedHeader(nil, p.ID, count), append(binary.LittleEndian.AppendUint64(nil, count), 0, 0, 0, 0)
	return gcm.Seal(slices.Clone(header), nonce, append(wire.AppendPacket(nil, &p), p.Payload...), header)
}

// A sealedPuppet is the dialer of a sealed connection.
type sealedPuppet struct {
	*puppet
	far *end
}

func newSealedPuppet(t *testing.T) sealedPuppet {
	r := newRig(t)
	p := r.puppet()
	p.ask(callPacket(2, p.ask(callPacket(2, 0), wire.PacketRetry).Token), wire.PacketWelcome)
	r.accepted[0].Seal(sealSecret)
	return sealedPuppet{p, r.accepted[0]}
}

// data returns the count-th sealed packet, with text at an offset of the stream.
func (p sealedPuppet) data(count, offset uint64, text string) []byte {
	return sealByTheBook(p.r.tb, count, wire.Packet{Kind: wire.PacketData, ID: p.far.id, Number: uint32(count), Offset: offset, Payload: []byte(text)})
}

// wantStream waits until as many bytes have arrived as want has.
func (p sealedPuppet) wantStream(want string, strays uint64) {
	tb := p.r.tb
	tb.Helper()
	p.r.until("the bytes", func() bool { return len(p.far.got) >= len(want) || p.far.err != nil })
	if string(p.far.got) != want || p.far.err != nil || p.r.strays() != strays {
		tb.Fatalf("got %q, %v and %d strays; want %q and %d", p.far.got, p.far.err, p.r.strays(), want, strays)
	}
}

func TestSealedStreamGoesOnAcrossEpochs(t *testing.T) {
	r := newRig(t)
	dialer, accepted := r.connect("127.0.0.1")
	r.transfer(dialer, accepted, 100)
	r.transfer(accepted, dialer, 200)
	accepted.Seal(sealSecret)
	dialer.Seal(sealSecret)
	for epoch := uint64(1); epoch <= 5; epoch++ { // more than there are keys kept
		dialer.seal.sent, accepted.seal.sent = epoch*epochPackets-3, epoch*epochPackets-3
		r.transfer(dialer, accepted, 500_000)
		r.transfer(accepted, dialer, 500_000)
		if got := min(dialer.seal.latest, accepted.seal.latest) / epochPackets; got != epoch {
			t.Fatalf("in epoch %d, want %d", got, epoch)
		}
	}
}

func TestSealedPacketsMayCrossAtAnEpochBoundary(t *testing.T) {
	p, want := newSealedPuppet(t), ""
	for epoch := uint64(1); epoch <= 5; epoch++ {
		for _, i := range []uint64{2, 0, 3, 1} { // the last two packets of an epoch, and the first two of the next
			p.say(p.data(epoch*epochPackets-2+i, uint64(len(want))+i, "abcd"[i:i+1]))
		}
		want += "abcd"
		p.wantStream(want, 0)
	}
}

func TestSealedPacketsOfDistantEpochsAreDropped(t *testing.T) {
	p := newSealedPuppet(t)
	p.say(p.data(2*epochPackets, 0, "early"))
	p.say(p.data(epochPackets, 0, "a"))
	p.say(p.data(2*epochPackets, 1, "b"))
	p.say(p.data(epochPackets-1, 2, "late"))
	p.say(p.data(2*epochPackets+1, 2, "c"))
	p.wantStream("abc", 2)
}

func TestAlteredAndClearPacketsAreDropped(t *testing.T) {
	p := newSealedPuppet(t)
	genuine := p.data(1, 0, "wrong")
	bad := [][]byte{
		genuine[:len(genuine)-1],
		append(slices.Clone(genuine), 0),
		append(wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketData, ID: p.far.id, Number: 1}), "wrong"...),
		wire.AppendPacket(nil, &wire.Packet{Kind: wire.PacketReset, ID: p.far.id}),
	}
	for i := range genuine {
		altered := slices.Clone(genuine)
		altered[i] ^= 0x40
		bad = append(bad, altered)
	}
	for i, b := range bad {
		p.say(b)
		p.r.until("the packet is counted", func() bool { return p.r.strays() > uint64(i) || len(p.far.got) > 0 })
	}
	p.say(p.data(1, 0, "right"))
	p.wantStream("right", uint64(len(bad)))

	p.say(sealByTheBook(t, 2, wire.Packet{Kind: wire.PacketReset, ID: p.far.id}))
	p.r.until("a sealed Reset ends the connection", func() bool { return p.far.err != nil })
}

func TestReplayedPacketsDeliverNothingTwice(t *testing.T) {
	p := newSealedPuppet(t)
	a, b, c := p.data(epochPackets-1, 0, "a"), p.data(epochPackets, 1, "b"), p.data(epochPackets+1, 2, "c")
	for _, packet := range [][]byte{b, b, a, a, b, a, c} {
		p.say(packet)
	}
	p.wantStream("abc", 0)
}

func TestOnlyTheNewestSealedPacketMovesADialer(t *testing.T) {
	r := newRig(t)
	dialer, _ := r.connect("127.0.0.1")
	dialer.Seal(sealSecret)
	mover, replayer := sealedPuppet{r.puppet(), dialer}, sealedPuppet{r.puppet(), dialer}
	mover.to, replayer.to = dialer.local, dialer.local
	first := mover.data(1, 0, "a")
	mover.say(first)
	r.until("the move", func() bool { return len(dialer.got) > 0 })
	replayer.say(first)
	mover.say(mover.data(1, 1, "b")) // not newer, so it counts only if the dialer has stayed
	r.until("the next byte", func() bool { return len(dialer.got) > 1 })
	if got, want := dialer.path.peer.String(), mover.LocalAddr().String(); got != want {
		t.Errorf("the dialer sends to %s, want %s", got, want)
	}
}
