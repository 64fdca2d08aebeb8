package job

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// newRegister returns one for three ranks, whose callers have all gone.
func newRegister(t *testing.T) *register {
	own := expect.Value(weft.ParseAddress("shm://zero"))(t)
	return &register{roll{Addrs: []weft.Address{own, {}, {}}}, make(map[int]weft.Peer), func(weft.Peer) bool { return false }}
}

const restarted = `{"rank":1,"size":3,"addr":"shm://old"}
{"rank":1,"size":3,"addr":"shm://new"}
{"rank":2,"size":3,"addr":"shm://two"}`

func (r *register) enterLines(text []byte) {
	for line := range bytes.Lines(text) {
		if !r.closed() {
			r.enter(1, line)
		}
	}
}

func TestRankRestartsDuringRollCall(t *testing.T) {
	r := newRegister(t)
	r.enterLines([]byte(restarted))
	if addrs := expect.Value(r.outcome(t.Context(), 3))(t); addrs[1].String() != "shm://new" {
		t.Errorf("got %v", addrs)
	}
}

func FuzzRoll(f *testing.F) {
	f.Add([]byte(restarted))
	f.Add([]byte(`{"rank":1,"size":3,"addr":"tcp://[::1]:7","quit":110}`))
	f.Add([]byte(`{"addrs":["shm://a","","shm://c"],"quitter":2,"quit":125}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		r := newRegister(t)
		r.enterLines(text)
		_, err := r.outcome(t.Context(), 3)
		if err == nil && !r.closed() || r.Addrs[0].String() != "shm://zero" {
			t.Fatalf("the register has become %+v", r)
		}
		var answer roll
		if json.Unmarshal(text, &answer) != nil {
			return
		}
		if addrs, err := answer.outcome(t.Context(), 3); err == nil && len(addrs) != 3 || err != nil && err.Error() == "" {
			t.Fatalf("got %v, %v", addrs, err)
		}
	})
}
