package check

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// Changing one calls for a new version of the service.
func TestMessagesHaveTheirGoldenBytes(t *testing.T) {
	addr := expect.Value(weft.ParseAddress("shm://a"))(t)
	for _, c := range []struct {
		m    control.Message
		want string
	}{
		{order{}, `636865636b00 {}`},
		{order{"c", time.Second}, `636865636b00 {"case":"c","timeout":1000000000}`},
		{note{1, addr, weft.RemoteRegion{Key: 10, Addr: 11, Len: 12}}, `636865636b01 {"serial":1,"addr":"shm://a","region":"a:b:12"}`},
		{verdict{control.Status{Error: "no"}, true, true}, `636865636b02 {"error":"no","lack":true,"late":true}`},
	} {
		if got := fmt.Sprintf("%x %s", c.m.Tag(), expect.Value(json.Marshal(c.m))(t)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
