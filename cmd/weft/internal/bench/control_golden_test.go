package bench

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// A change to these calls for a new Service.Version.
func TestControlMessagesHaveTheirGoldenBytes(t *testing.T) {
	const options = `"alloc":true,"mapped":true,"blocks":5,"blocking":true,"bidir":true,"verify":true,"working_set":1,"peers":2,"idle_peers":3,"unmatched":4,"memory":"cuda"`
	for want, m := range map[string]control.Message{
		`5 62656e636800 {"test":"lat","size":8,"crowd":9,` + options + `}`: request{"lat", 8, 9, Options{true, true, 5, true, true, true, 1, 2, 3, 4, CUDA}},
		`5 62656e636801 {"count":5}`:                                       order{5},
		`5 62656e636802 {"region":"a:b:12","allocs":6}`:                    reply{Region: weft.RemoteRegion{Key: 10, Addr: 11, Len: 12}, Allocs: 6},
	} {
		text, err := json.Marshal(m)
		if got := fmt.Sprintf("%d %x %s", Service.Version, m.Tag(), text); err != nil || got != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}
