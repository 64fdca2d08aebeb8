package auth

import (
	"bytes"
	"encoding/hex"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/wire"
)

var key = []byte("key")

// challenged returns two sides that have swapped challenges, and the dialer's proof.
func challenged(t testing.TB, dialerKey []byte) (d, l *Exchange, proof *wire.Hello) {
	d, l = New(dialerKey), New(key)
	challenge := expect.Value(l.Listener(d.Dial()))(t)
	return d, l, expect.Value(d.Dialer(challenge))(t)
}

func TestSameKey(t *testing.T) {
	d, l, proof := challenged(t, key)
	if d.Done() || l.Done() {
		t.Fatal("done before any proof")
	}
	answer := expect.Value(l.Listener(proof))(t)
	if reply := expect.Value(d.Dialer(answer))(t); reply != nil || !d.Done() || !l.Done() {
		t.Errorf("reply %v; done: dialer %v, listener %v", reply, d.Done(), l.Done())
	}
}

func TestListenerRefusesWithoutAProofOfItsOwn(t *testing.T) {
	_, _, recorded := challenged(t, key)
	_, replayedTo, _ := challenged(t, key)
	_, otherKey, wrong := challenged(t, []byte("another"))
	for name, c := range map[string]struct {
		l    *Exchange
		h    *wire.Hello
		want wire.Reason
	}{
		"another key": {otherKey, wrong, wire.WrongKey},
		"replay":      {replayedTo, recorded, wire.WrongKey},
		"no key":      {New(key), &wire.Hello{Step: wire.Request, Version: wire.Version}, wire.NeedsKey},
	} {
		reply, err := c.l.Listener(c.h)
		expect.Error(t, err, errno.Access)
		if c.l.Done() || reply.Step != wire.Reject || reply.Reason != c.want || reply.Private != nil {
			t.Errorf("%s: done %v, reply %+v", name, c.l.Done(), reply)
		}
	}
}

func TestDialerRefusesItsOwnMessages(t *testing.T) {
	d := New(key)
	proof := expect.Value(d.Dialer(d.Dial()))(t)
	_, err := d.Dialer(proof)
	if expect.Error(t, err, errno.Access); d.Done() {
		t.Error("a mirror has proved the key")
	}
}

// The sums are those of Python's hmac, for the formula in docs/wire.md.
func TestProofsAreAsDocumented(t *testing.T) {
	x := &Exchange{key: key, challenges: [2][]byte{bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)}}
	for side, want := range []string{
		dialer:   "94f361177a3de82389a7427afef6494a52695924c42133a740f7e9fd508fa2e8",
		listener: "1e139142dbcc32d68f5dd001f481fd6352653c83c5eca07744ebbb423579b783",
	} {
		if got := hex.EncodeToString(x.proof(side).Private); got != want {
			t.Errorf("side %d: got %s, want %s", side, got, want)
		}
	}
}

// FuzzStranger plays hellos to both sides. The challenges are fresh, so none can prove the key.
func FuzzStranger(f *testing.F) {
	d, l, proof := challenged(f, key)
	challenge := wire.AppendHello(nil, d.Dial())
	f.Add(wire.AppendHello(bytes.Clone(challenge), proof))
	f.Add(wire.AppendHello(bytes.Clone(challenge), l.proof(listener)))
	f.Add(wire.AppendHello(challenge, &wire.Hello{Step: wire.Reject, Version: wire.Version, Reason: wire.WrongKey}))
	f.Fuzz(func(t *testing.T, stream []byte) {
		d, l := New(key), New(key)
		d.Dial()
		for _, handle := range []func(*wire.Hello) (*wire.Hello, error){d.Dialer, l.Listener} {
			for rest, steps := stream, 0; ; steps++ {
				var h wire.Hello
				n, _ := wire.ParseHello(&h, rest)
				if n == 0 {
					break
				}
				rest = rest[n:]
				if _, err := handle(&h); err != nil {
					expect.Error(t, err, errno.Access)
					break
				}
				if steps > 0 {
					t.Fatalf("%+v was taken for a proof", h)
				}
			}
		}
		if d.Done() || l.Done() {
			t.Fatal("a stranger has proved the key")
		}
	})
}
