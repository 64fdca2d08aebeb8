package job

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func wantText[T entry | roll](t *testing.T, message T, want string) {
	t.Helper()
	if got := expect.Value(json.Marshal(message))(t); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var back T
	if err := json.Unmarshal([]byte(want), &back); err != nil || !reflect.DeepEqual(back, message) {
		t.Errorf("%s reads as %+v, %v", want, back, err)
	}
}

func TestRollCallHasItsGoldenBytes(t *testing.T) {
	if got := [...]uint64{entryTag, rollTag, maxEntry}; got != [...]uint64{0x6a6f6201, 0x726f6c01, 1024} {
		t.Errorf("the tags and the longest entry are %#x", got)
	}
	addr := expect.Value(weft.ParseAddress("tcp://[::1]:7"))(t)
	wantText(t, entry{Rank: 1, Size: 2, Addr: addr}, `{"rank":1,"size":2,"addr":"tcp://[::1]:7"}`)
	wantText(t, entry{Rank: 1, Size: 2, Addr: addr, Quit: weft.ErrTimedOut}, `{"rank":1,"size":2,"addr":"tcp://[::1]:7","quit":110}`)
	wantText(t, roll{Addrs: []weft.Address{addr}}, `{"addrs":["tcp://[::1]:7"]}`)
	wantText(t, roll{Addrs: []weft.Address{addr, {}}, Refusal: "no", Quitter: 1, Quit: weft.ErrTimedOut},
		`{"addrs":["tcp://[::1]:7",""],"refusal":"no","quitter":1,"quit":110}`)
}
