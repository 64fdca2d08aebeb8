package session

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestOnlyAnUnchangedSourceShowsWhereACallerListens(t *testing.T) {
	card := wire.Card{Name: "10.0.0.9:7000", Port: 7000, Listens: 7000, Source: netip.MustParseAddrPort("10.0.0.1:5555")}
	for _, test := range []struct {
		remote string
		isC    bool
		at     string
		names  []string
	}{
		{"10.0.0.1:5555", false, "10.0.0.1:7000", []string{"10.0.0.1:7000", "10.0.0.9:7000"}},
		{"10.0.0.1:6666", false, "10.0.0.1:6666", []string{"10.0.0.1:6666", "10.0.0.9:7000", "10.0.0.1:7000"}},
		{"192.0.2.1:5555", false, "192.0.2.1:5555", []string{"192.0.2.1:5555", "10.0.0.9:7000", "192.0.2.1:7000"}},
		{"192.0.2.1:5555", true, "192.0.2.1:7000", []string{"192.0.2.1:7000"}},
		{"name", false, "name", []string{"name", "10.0.0.9:7000"}},
	} {
		l := Locate(&card, test.remote, test.isC)
		if got := slices.Collect(l.Names); !l.IsAt(test.at) || l.IsAt(card.Name) || !slices.Equal(got, test.names) {
			t.Errorf("from %s: %+v with the names %v", test.remote, l, got)
		}
	}
}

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
