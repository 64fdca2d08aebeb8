package fabric

import (
	"net/netip"
	"testing"
)

func TestSockaddrIsReadOnlyWhole(t *testing.T) {
	for text, scope := range map[string]uint32{"192.0.2.1:7000": 0, "[fe80::1]:7000": 3} {
		ap := netip.MustParseAddrPort(text)
		b := Sockaddr(ap, scope)
		if got, gotScope, ok := ParseSockaddr(append(b, 0xff)); !ok || got != ap || gotScope != scope {
			t.Errorf("%v in scope %d became %v in scope %d, %v", ap, scope, got, gotScope, ok)
		}
		for n := range b {
			if got, _, ok := ParseSockaddr(b[:n]); ok {
				t.Errorf("%d bytes of %v were read as %v", n, ap, got)
			}
		}
	}
}
