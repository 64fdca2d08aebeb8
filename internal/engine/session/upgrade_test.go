package session

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

type namedConn struct{ transport.Conn }

func (namedConn) Names() (local, remote string) { return "here", "there" }

func TestUpgradeTriesEachWayOnce(t *testing.T) {
	var (
		u      Upgrade
		ours   = transport.Choices{Host: 1, RDMA: true}
		nearer = &wire.Hello{Reason: wire.Nearer, Private: []byte("ring seen")}
	)
	if err := u.Follow(nearer, namedConn{}, ours); err != nil || u.Name != "ring" || u.FarSeen != "seen" || u.FarLocal != "here" {
		t.Fatalf("%+v, %v", u, err)
	}
	if u.Asks(transport.RDMA, ours) {
		t.Error("it asks for another way while it tries one")
	}
	u.GiveUp(errno.ConnRefused)
	if err := u.Follow(nearer, namedConn{}, ours); !errors.Is(err, errno.Protocol) || !u.Asks(transport.RDMA, ours) {
		t.Errorf("the same suggestion again: %v", err)
	}
	u.Explain(ours, &wire.Hello{Version: wire.Version, Step: wire.Accept}, false)
	if got := u.PassedOver(); !strings.HasPrefix(got, "shared memory could not be reached") || !strings.HasSuffix(got, "; the peer does not offer RDMA") {
		t.Errorf("passed over: %q", got)
	}
}
