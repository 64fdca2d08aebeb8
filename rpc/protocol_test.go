package rpc

import (
	"bytes"
	"encoding/hex"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

func TestHeaderBytes(t *testing.T) {
	got := appendHeader(nil, failed, "get", time.Microsecond, &Message{Body: []byte("ab"), Regions: []weft.RemoteRegion{{Key: 7, Addr: 8, Len: 9}}})
	const want = "01010301" + "e803000000000000" + "0200000000000000" + "676574" + "0700000000000000" + "0800000000000000" + "0900000000000000"
	if hex.EncodeToString(got) != want {
		t.Errorf("got %x, want %s", got, want)
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(appendHeader(nil, succeeded, "get", time.Second, &Message{Regions: make([]weft.RemoteRegion, 2)}))
	f.Add(append(appendHeader(nil, failed, "", 0, &Message{Body: []byte("no")}), "no"...))
	f.Fuzz(func(t *testing.T, b []byte) {
		h, rest, err := parseHeader(b)
		if err != nil || h.length > len(b) {
			return
		}
		again := appendHeader(nil, h.status, string(h.method), h.timeout, &Message{Body: b[:h.length], Regions: h.regions})
		if !bytes.Equal(append(again, rest...), b) {
			t.Fatalf("%x is read as %x", b, again)
		}
	})
}
