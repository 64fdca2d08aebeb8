package pingpong

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A recordedConn has its peer's whole stream in advance.
type recordedConn struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (c *recordedConn) Read(b []byte) (int, error)  { return c.in.Read(b) }
func (c *recordedConn) Write(b []byte) (int, error) { return c.out.Write(b) }
func (*recordedConn) Close() error                  { return nil }

func controlOf(ctx context.Context, stream []byte) *channel {
	return newChannel(ctx, &recordedConn{in: bytes.NewReader(stream)}, func(error) {})
}

func nameRecord(t testing.TB, addr weft.Address) []byte {
	conn := new(recordedConn)
	expect.OK(t, (&channel{conn: conn}).writeName(addr))
	return conn.out.Bytes()
}

// FuzzControl checks that a name is read exactly, and leaves the stream at the next word.
func FuzzControl(f *testing.F) {
	const word = "a"
	for _, text := range []string{"tcp://192.0.2.1:7000", "tcp://[2001:db8::1]:1", "shm://name", "tcp://host:1"} {
		f.Add(append(nameRecord(f, expect.Value(weft.ParseAddress(text))(f)), word...))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		c := controlOf(t.Context(), stream)
		got, err := c.readName()
		var (
			want weft.Address
			end  uint64
		)
		if len(stream) >= 4 {
			end = 8 + uint64(binary.BigEndian.Uint32(stream))
		}
		valid := end > 8 && end <= min(8+maxName, uint64(len(stream))) && want.UnmarshalBinary(stream[8:end]) == nil
		if valid != (err == nil) || got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		if !valid {
			return
		}
		rest := stream[end:]
		if c.expect(word); (c.err == nil) != bytes.HasPrefix(rest, []byte(word)) || errors.Is(c.err, errHungUp) != (len(rest) == 0) {
			t.Fatalf("with %q left: %v", rest, c.err)
		}
	})
}
