package weft_test

import (
	"encoding/hex"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// FuzzAddressAndRegion reads each input as either, in text and in binary form.
func FuzzAddressAndRegion(f *testing.F) {
	f.Add([]byte{})
	for text := range addressSpellings {
		f.Add([]byte(text))
		if b, err := parsedAddress(f, text).MarshalBinary(); err == nil {
			f.Add(b)
		}
	}
	for _, c := range remoteRegions {
		f.Add([]byte(c.text))
		f.Add(expect.Value(hex.DecodeString(c.hex))(f))
	}
	for _, text := range badRegionTexts {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		checkReading(t, input, (*weft.Address).UnmarshalText, checkAddressRoundTrips)
		checkReading(t, input, (*weft.Address).UnmarshalBinary, checkAddressRoundTrips)
		checkReading(t, input, (*weft.RemoteRegion).UnmarshalText, checkRegionRoundTrips)
		checkReading(t, input, (*weft.RemoteRegion).UnmarshalBinary, checkRegionRoundTrips)
	})
}

// checkReading checks that input yields a value that passes check, or else is invalid and yields nothing.
func checkReading[T weft.Address | weft.RemoteRegion](t *testing.T, input []byte, read func(*T, []byte) error, check func(*testing.T, T)) {
	var got, zero T
	err := read(&got, input)
	if err == nil {
		check(t, got)
	} else if expect.Error(t, err, weft.ErrInvalid); got != zero {
		t.Fatalf("a failure left %v behind", got)
	}
}
