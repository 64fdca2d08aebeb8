package setup

import (
	"testing"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/provider"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func finished(t *testing.T, name string, r Request) *engine.Config {
	t.Helper()
	cfg := new(engine.Config)
	r.Provider = provider.Lookup(name)
	expect.OK(t, r.Finish(cfg))
	return cfg
}

func TestKeyOverridesTrustInTheFabric(t *testing.T) {
	testenv.ClearEnv(t)
	t.Setenv("FI_WEFT_TRUSTED_FABRIC", "yes")
	if got := finished(t, "tcp", Request{}).Transport; !got.Trusts || got.Secret || got.Realm != "" {
		t.Errorf("without a key: %+v", got)
	}
	if got := finished(t, "tcp", Request{AuthKey: []byte("key")}).Transport; got.Trusts || !got.Secret || got.Realm == "" {
		t.Errorf("with a key: %+v", got)
	}
}

func TestOnlyOneTransportsEndpointsShareAGroup(t *testing.T) {
	testenv.ClearEnv(t)
	r := Request{Groups: new(Groups)}
	first, second, other := finished(t, "tcp", r).Group, finished(t, "tcp", r).Group, finished(t, "udp", r).Group
	if first == nil || first != second || first == other {
		t.Errorf("tcp got %p and %p, and udp %p", first, second, other)
	}
}

func TestPortRangeReplacesTheEnvironmentsWhole(t *testing.T) {
	testenv.ClearEnv(t)
	t.Setenv("FI_TCP_PORT_HIGH_RANGE", "8000")
	r, cfg := Request{Provider: provider.Lookup("tcp")}, new(engine.Config)
	cfg.Transport.PortLow = 9000
	expect.OK(t, r.Finish(cfg))
	if got := cfg.Transport; got.PortLow != 9000 || got.PortHigh != 65535 {
		t.Errorf("got %d to %d", got.PortLow, got.PortHigh)
	}
	cfg = new(engine.Config)
	cfg.Transport.PortLow, cfg.Transport.PortHigh = 9000, 8000
	expect.Error(t, r.Finish(cfg), errno.Invalid)
}
