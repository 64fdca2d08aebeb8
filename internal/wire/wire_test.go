package wire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
)

// unhex reads groups of hex digits, of which "00*7" stands for seven times "00".
func unhex(t testing.TB, text string) []byte {
	t.Helper()
	var b []byte
	for field := range strings.FieldsSeq(text) {
		digits, times, repeated := strings.Cut(field, "*")
		if !repeated {
			times = "1"
		}
		group, hexErr := hex.DecodeString(digits)
		n, countErr := strconv.Atoi(times)
		if err := errors.Join(hexErr, countErr); err != nil {
			t.Fatal(err)
		}
		b = append(b, bytes.Repeat(group, n)...)
	}
	return b
}

// A parser is ParseHello or a framing's Parse.
type parser[T Hello | Frame] func(*T, []byte) (int, error)

// wantParse checks that every shorter prefix of b asks for more, and that b
// yields want whatever follows it.
func wantParse[T Hello | Frame](t *testing.T, parse parser[T], b []byte, want T) {
	t.Helper()
	for size := range b {
		if n, err := parse(new(T), b[:size:size]); n != 0 || err != nil {
			t.Fatalf("%d bytes of %x: got %d, %v", size, b, n, err)
		}
	}
	for _, text := range [][]byte{slices.Clip(b), slices.Concat(b, bytes.Repeat([]byte{0xff}, MaxHello))} {
		var got T
		if n, err := parse(&got, text); n != len(b) || err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%x: got %d, %v, %+v; want %d, %+v", b, n, err, got, len(b), want)
		}
	}
}

// A badInput is hex, and a part of the error that it earns.
type badInput struct{ hex, complaint string }

func wantViolations[T Hello | Frame](t *testing.T, parse parser[T], inputs []badInput) {
	t.Helper()
	for _, in := range inputs {
		n, err := parse(new(T), unhex(t, in.hex))
		if n != 0 || !errors.Is(err, errno.Protocol) || !strings.Contains(err.Error(), in.complaint) {
			t.Errorf("%s: got %d, %v; want a protocol error about %q", in.hex, n, err, in.complaint)
		}
	}
}

func wantBytes(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Errorf("got  % x\nwant % x", got, want)
	}
}
