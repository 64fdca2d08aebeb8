package weft_test

import (
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
)

// unaskedOrder is what an endpoint keeps without being asked.
const unaskedOrder = weft.OrderSAS | weft.OrderAtomicRAR | weft.OrderAtomicRAW | weft.OrderAtomicWAR | weft.OrderAtomicWAW

// wantRefusal checks that hints match nothing, for the sake of that one field.
func wantRefusal(t *testing.T, hints weft.Info, field string) weft.Mismatch {
	t.Helper()
	got := refusalsOf(t, hints)
	if len(got) != 1 || got[0].Field != field {
		t.Errorf("refused with %v, want only %s", got, field)
	}
	return got[0]
}

func TestAtomicsGetTheirOrderWholeOrNotAtAll(t *testing.T) {
	const known = weft.OrderSAS<<1 - 1 | (weft.OrderAtomicWAW<<1 - weft.OrderRMARAR)
	eachOffer(t, func(t *testing.T, base weft.Info) {
		base.Caps = weft.CapAtomic
		preset := discovered(t, base)[0]
		for bit := range 64 {
			// With one that can be kept, so that granting a part would show.
			order := weft.Order(1)<<bit | weft.OrderRAW
			asked, granted := fmt.Sprintf("%q", order), fmt.Sprintf("%q", order|unaskedOrder)
			for _, side := range []string{"tx", "rx"} {
				wantRefusal(t, hintsWith(t, base, side+".comp_order", asked), side+".comp_order")
				field := side + ".msg_order"
				if hints := hintsWith(t, base, field, asked); order&^known != 0 {
					wantRefusal(t, hints, field)
				} else if got := discovered(t, hints)[0]; got != hintsWith(t, preset, field, granted) {
					t.Errorf("%s = %v: got %+v", field, order, got)
				}
			}
		}
	})
}

func TestAtomicsGetTheirProgressModelOrNone(t *testing.T) {
	eachOffer(t, func(t *testing.T, base weft.Info) {
		base.Caps, base.Tx.MsgOrder = weft.CapAtomic, weft.OrderRAW|weft.OrderWAR|weft.OrderWAW
		preset := discovered(t, base)[0]
		if preset.Caps&weft.CapAtomic == 0 {
			t.Fatalf("got %v", preset.Caps)
		}
		for _, field := range []string{"domain.data_progress", "domain.control_progress"} {
			for _, model := range []string{`"auto"`, `"manual"`} {
				if got := discovered(t, hintsWith(t, base, field, model))[0]; got != hintsWith(t, preset, field, model) {
					t.Errorf("%s = %s: got %+v", field, model, got)
				}
			}
			wantRefusal(t, hintsWith(t, base, field, `"0x9"`), field)
		}
	})
}

func TestOnlyRDMHasSeveralContexts(t *testing.T) {
	eachOffer(t, func(t *testing.T, base weft.Info) {
		preset, most := discovered(t, base)[0], 1
		if base.Endpoint.Type == weft.RDM {
			most = 1024
		}
		if d := preset.Domain; d.MaxEndpointTx != most || d.MaxEndpointRx != most {
			t.Errorf("the limits are %d and %d, want %d", d.MaxEndpointTx, d.MaxEndpointRx, most)
		}
		for _, field := range []string{"endpoint.tx_contexts", "endpoint.rx_contexts"} {
			for _, n := range []string{fmt.Sprint(min(2, most)), fmt.Sprint(most)} {
				if got := discovered(t, hintsWith(t, base, field, n))[0]; got != hintsWith(t, preset, field, n) {
					t.Errorf("%s = %s: got %+v", field, n, got)
				}
			}
			if m := wantRefusal(t, hintsWith(t, base, field, fmt.Sprint(most+1)), field); m.Offered != fmt.Sprint("at most ", most) {
				t.Errorf("refused with %v", m)
			}
		}
	})
}
