package weft

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/provider"
	"github.com/weft-fabric/weft/internal/testenv"
)

// AllProviders is Providers with those that this system lacks, for the tests outside the package.
func AllProviders() (names []string) {
	for _, p := range provider.All {
		names = append(names, p.Name)
	}
	return names
}

func TestCompleteFillsDefaultsAndLeavesAddresses(t *testing.T) {
	t.Setenv("FI_PROVIDER", "shm")
	src, dest := Address{"tcp", ":7000"}, Address{"tcp", "unresolved.invalid:1"}
	got, err := Info{Src: src, Dest: dest, Rx: RxAttr{Size: 7}}.complete()
	if err != nil || got.Provider != "tcp" || got.Endpoint.Type != RDM || got.Src != src || got.Dest != dest ||
		got.Rx.Size != 7 || got.Tx.Size != 1024 || got.Caps&CapTagged == 0 {
		t.Errorf("complete = %+v, %v", got, err)
	}
}

func TestCompleteKeepsWhatDiscoveryReturned(t *testing.T) {
	testenv.ClearEnv(t)
	infos, err := GetInfo(Info{})
	if err != nil {
		t.Fatal(err)
	}
	for _, info := range infos {
		if got, err := info.complete(); err != nil || got != info {
			t.Errorf("%+v\nbecame %+v, %v", info, got, err)
		}
	}
}

func TestCompleteNamesTheFieldBeyondTheOffer(t *testing.T) {
	for field, info := range map[string]Info{
		"provider": {Provider: "efa"},
		"caps":     {Provider: "tcp", Caps: CapSource, Endpoint: EndpointAttr{Type: MSG}},
		"tx.size":  {Provider: "tcp", Tx: TxAttr{Size: maxQueueSize + 1}},
		"dest":     {Src: Address{"tcp", ":0"}, Dest: Address{"shm", "cache"}},
	} {
		if _, err := info.complete(); !errors.Is(err, errno.Invalid) || !strings.Contains(err.Error(), field+": asked for") {
			t.Errorf("%s: got %v", field, err)
		}
	}
}

func TestEveryProviderHasOffers(t *testing.T) {
	if got, want := slices.Sorted(maps.Keys(offers)), slices.Sorted(slices.Values(AllProviders())); !slices.Equal(got, want) {
		t.Errorf("there are offers of %v, and the providers are %v", got, want)
	}
}
