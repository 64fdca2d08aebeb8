package wire

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
)

func FuzzHandshake(f *testing.F) {
	for _, test := range hellos {
		f.Add(unhex(f, test.hex))
	}
	for _, test := range badHellos {
		f.Add(unhex(f, test.hex))
	}
	for _, test := range cards {
		f.Add(AppendHello(nil, &Hello{Version: test.version, Private: unhex(f, test.hex)}))
	}
	f.Add(AppendHello(nil, &Hello{Version: Version, Private: unhex(f, "ff*58 0000 ff*3")})) // with bits that are ignored
	f.Fuzz(func(t *testing.T, b []byte) {
		h, ok := parseFuzzed(t, ParseHello, b, MaxHello)
		if !ok {
			return
		}
		h.BigEndian = false // Weft always sends the little-endian probe
		wantParse(t, ParseHello, AppendHello(nil, &h), h)
		switch card, err := ParseCard(&h); {
		case err != nil && !errors.Is(err, errno.Protocol):
			t.Fatal(err)
		case err != nil:
		case card.Nonce == 0:
			wantBytes(t, card.Bytes(), h.Private[:cardSize])
		default:
			if h.Private[62] &= 1; !card.Source.IsValid() {
				clear(h.Private[42:58]) // an address without a port
			}
			wantBytes(t, card.Bytes(), h.Private)
		}
	})
}

func FuzzPacket(f *testing.F) {
	for _, test := range goldenPackets {
		f.Add(unhex(f, test.bytes))
	}
	f.Add(unhex(f, goldenSealed))
	f.Fuzz(func(t *testing.T, b []byte) {
		var p Packet
		switch err := ParsePacket(&p, b); {
		case err != nil && !errors.Is(err, errno.Protocol):
			t.Fatal(err)
		case err != nil:
		case p.Kind == PacketSealed:
			wantBytes(t, append(AppendSealedHeader(nil, p.ID, p.Offset), p.Payload[SealedHeader:]...), b)
		default:
			wantBytes(t, append(AppendPacket(nil, &p), p.Payload...), b)
		}
	})
}

// FuzzFrame reads each input in Weft's framing, and in C's with either byte order.
func FuzzFrame(f *testing.F) {
	for _, test := range frames {
		f.Add(unhex(f, test.hex))
	}
	for _, test := range compatFrames {
		f.Add(unhex(f, test.hex))
	}
	for _, test := range append(badFrames, badCompatFrames...) {
		f.Add(unhex(f, test.hex))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		checkNative(t, b)
		checkCompat(t, b, false)
		checkCompat(t, b, true)
	})
}

func checkNative(t *testing.T, b []byte) {
	wantPlainToAgree(t, b)
	limit := MaxHeader
	if len(b) > 1 && Flags(b[1])&Remote != 0 {
		limit += MaxBlocks * blockSize
	}
	if len(b) > 1 && Flags(b[1])&Sourced != 0 {
		limit += 8 + maxSource
	}
	frame, ok := parseFuzzed(t, Parse, b, limit)
	if !ok {
		return
	}
	if n := len(Append(nil, &frame)); n > frame.HeaderBound() {
		t.Fatalf("a header of %d bytes, above its bound of %d: %+v", n, frame.HeaderBound(), frame)
	}
	if frame.Size > MaxPayload || min(frame.Size, frame.Offset, frame.Length, frame.Credit.Headers, frame.Credit.Bytes) < 0 {
		t.Fatalf("out of range: %+v", frame)
	}
	wantAccessInRange(t, &frame)
	wantParse(t, Parse, Append(nil, &frame), frame)
}

func checkCompat(t *testing.T, b []byte, bigEndian bool) {
	frame, ok := parseFuzzed(t, expecting(bigEndian), b, MaxHeader)
	if ok && (frame.Size < 0 || frame.Length < 0 || frame.Size > 0 && frame.Kind != Message && frame.Kind != Data) {
		t.Fatalf("out of range: %+v", frame)
	}
	if ok && frame.Kind == Message {
		wantAccessInRange(t, &frame)
		wantParse(t, expecting(bigEndian), NewCompat(bigEndian).Append(nil, &frame), frame)
	}
}

// parseFuzzed checks what holds of any input, and reports whether b was parsed.
func parseFuzzed[T Hello | Frame](t *testing.T, parse parser[T], b []byte, limit int) (got T, ok bool) {
	t.Helper()
	n, err := parse(&got, b)
	switch {
	case err != nil && (n != 0 || !errors.Is(err, errno.Protocol)), n < 0, n > min(len(b), limit):
		t.Fatalf("got %d, %v", n, err)
	case n == 0 && err == nil && len(b) >= limit:
		t.Fatalf("%d bytes are not enough", len(b))
	case n > 0:
		wantParse(t, parse, b[:n], got)
	}
	return got, n > 0
}
