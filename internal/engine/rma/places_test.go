package rma

import (
	"testing"

	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

func TestPlacesOfOneAccessDoNotDisplaceEachOther(t *testing.T) {
	var x Places
	place := &wire.Place{Direct: uint8(transport.MayRead)}
	for first := uint64(0); first < 16*maxPlaces; first += wire.MaxSegments {
		for i := range uint64(wire.MaxSegments) {
			x.Remember(first+i, place, nil)
		}
		for i := range uint64(wire.MaxSegments) {
			if x.Find(first+i) == nil {
				t.Fatalf("key %d was forgotten while those up to %d were remembered", first+i, first+wire.MaxSegments-1)
			}
		}
	}
	if n := len(x.byKey); n > maxPlaces+wire.MaxSegments {
		t.Errorf("%d places are remembered, want about %d", n, maxPlaces)
	}
}
