package torchstore

import (
	"bytes"
	"io"
	"testing"
)

func FuzzAnswers(f *testing.F) {
	f.Add([]byte{1})
	f.Add(appendString([]byte{0}, "tcp://192.0.2.1:7000"))
	f.Add(order.AppendUint64([]byte{0}, 1<<63))
	f.Fuzz(func(t *testing.T, answer []byte) {
		value, err := fetch(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(answer), io.Discard}, nil, "key")
		if err == nil && !bytes.HasPrefix(answer, appendString([]byte{0}, value)) {
			t.Fatalf("read %q", value)
		}
	})
}
