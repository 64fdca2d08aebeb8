package weft_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

var remoteRegions = []struct {
	region    weft.RemoteRegion
	text, hex string
}{
	{weft.RemoteRegion{}, "0:0:0", strings.Repeat("00", 24)},
	{weft.RemoteRegion{Key: 0x9f3c2a71d4e8b605, Addr: 0xc0001a, Len: 4096}, "9f3c2a71d4e8b605:c0001a:4096", "05b6e8d4712a3c9f" + "1a00c00000000000" + "0010000000000000"},
	{
		weft.RemoteRegion{Key: math.MaxUint64, Addr: math.MaxUint64, Len: math.MaxInt},
		"ffffffffffffffff:ffffffffffffffff:9223372036854775807", strings.Repeat("ff", 23) + "7f",
	},
}

var badRegionTexts = []string{
	"", " ", "1", "1:2", "1:2:", ":2:3", "1::3", "1:2:3:4", "1 2 3", "g:2:3", "1:2:a", "1:2:3.5",
	"-1:2:3", "1:-2:3", "1:2:-3", "1:2:3x", "1:2:3 4", "1:2:3\n4:5:6",
	"10000000000000000:2:3", "1:10000000000000000:3", "1:2:9223372036854775808",
}

func TestRemoteRegionForms(t *testing.T) {
	for _, c := range remoteRegions {
		text, b := expect.Value(c.region.MarshalText())(t), expect.Value(c.region.MarshalBinary())(t)
		if string(text) != c.text || hex.EncodeToString(b) != c.hex {
			t.Errorf("%+v is %s and %x, want %s and %s", c.region, text, b, c.text, c.hex)
		}
		if got := expect.Value(c.region.AppendBinary([]byte("head")))(t); !bytes.Equal(got, slices.Concat([]byte("head"), b)) {
			t.Errorf("%+v appends as %x", c.region, got)
		}
		checkRegionRoundTrips(t, c.region)
	}
}

func TestRemoteRegionIsReadAsTyped(t *testing.T) {
	for _, text := range []string{"AB:0c:010", " ab:c:10 ", "ab:c:10\n", "ab:c:10\r\n"} {
		var got weft.RemoteRegion
		if err := got.UnmarshalText([]byte(text)); err != nil || got != (weft.RemoteRegion{Key: 0xab, Addr: 12, Len: 10}) {
			t.Errorf("%q reads as %+v, %v", text, got, err)
		}
	}
}

func TestBadRemoteRegionIsRefusedAndChangesNothing(t *testing.T) {
	before := remoteRegions[1].region
	for _, text := range badRegionTexts {
		r := before
		if err := r.UnmarshalText([]byte(text)); !errors.Is(err, weft.ErrInvalid) || !strings.Contains(err.Error(), fmt.Sprintf("%q", text)) || r != before {
			t.Errorf("%q reads as %+v, %v", text, r, err)
		}
	}
	for _, b := range [][]byte{nil, make([]byte, 23), make([]byte, 25), append(make([]byte, 23), 0x80)} {
		r := before
		if err := r.UnmarshalBinary(b); !errors.Is(err, weft.ErrInvalid) || r != before {
			t.Errorf("%x reads as %+v, %v", b, r, err)
		}
	}
}

func TestSliceOfRemoteRegion(t *testing.T) {
	got := weft.RemoteRegion{Key: 7, Addr: 1000, Len: 100}.Slice(20, 50).Slice(3, 4)
	if want := (weft.RemoteRegion{Key: 7, Addr: 1023, Len: 4}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func checkRegionRoundTrips(t *testing.T, r weft.RemoteRegion) {
	t.Helper()
	var fromText, fromBytes weft.RemoteRegion
	expect.OK(t, fromText.UnmarshalText(expect.Value(r.MarshalText())(t)))
	expect.OK(t, fromBytes.UnmarshalBinary(expect.Value(r.MarshalBinary())(t)))
	if r.Len < 0 || fromText != r || fromBytes != r {
		t.Fatalf("%+v reads back as %+v and %+v", r, fromText, fromBytes)
	}
}
