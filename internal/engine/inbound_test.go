package engine

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/weft-fabric/weft/internal/engine/flow"
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/index"
	"github.com/weft-fabric/weft/internal/slab"
)

func TestHeaderCostCoversInbound(t *testing.T) {
	// Growing from nothing rounds up to the allocator's size class, as new does.
	object := cap(slices.Grow([]byte(nil), int(unsafe.Sizeof(inbound{}))))
	// A slab and a table that have just doubled have two places for each message.
	slot := 2 * slab.SlotSize
	bucket := match.MessageSize + index.SlotSize
	if sum := object + slot + bucket; sum > flow.HeaderCost {
		t.Errorf("an inbound takes %d+%d+%d = %d bytes, and HeaderCost is %d", object, slot, bucket, sum, flow.HeaderCost)
	}
}
