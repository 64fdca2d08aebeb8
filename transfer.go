package weft

import (
	"context"
	"sync"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/blocks"
	"github.com/weft-fabric/weft/internal/sys"
)

// A Transfer reads or writes any number of blocks as one operation. They move in no particular order.
// Those that are neighbours on both sides merge, and small ones share frames and system calls.
//
// The blocks are checked before any moves. A wrong key, range, right or index fails the
// transfer with a [BlockError]; only C libfabric cannot be asked, and hangs up instead. After
// any other failure, [Error.Committed] says whether some may have moved.
//
// A Transfer and its buffers are Weft's until it has ended. It can then be used again, with or
// without changes. It must not be copied.
type Transfer struct {
	Blocks BlockList
	Peer   Peer

	// Flags has either [Read] or [Write]. With [Fence] the transfer waits for all earlier
	// operations. Later ones may pass it, as they may any long access.
	Flags Flags

	// Context comes back in the completion, and names the transfer to [Endpoint.Cancel].
	Context uint64

	// Notify, if not nil, is a message that is sent to the peer once all blocks have moved, and not
	// otherwise. The transfer ends with that send, which has no completion of its own. It comes after
	// the messages that were sent before the transfer, and later ones may pass it. Of the Op only
	// the buffers, Tag, Data and Flags count.
	Notify *Op

	state engine.BlockTransfer
}

// Moved returns how many bytes have moved since t was last started. Any goroutine may call it at any time.
func (t *Transfer) Moved() int { return int(t.state.Moved.Load()) }

func (t *Transfer) request(ep *Endpoint) *engine.BlockRequest {
	return &engine.BlockRequest{
		Blocks: t.Blocks.selection, Peer: engine.Addr(t.Peer), Context: t.Context,
		Flags: engine.Flags(t.Flags), Defaults: engine.Flags(ep.txFlags), Notice: t.Notify.request(),
	}
}

// PostTransfer starts t, and returns at once however many blocks it has. If it returns nil, t will
// end in one completion, whose Len is the bytes moved, and counts once on the endpoint's counter. A
// counter at the target counts each of the accesses that t is cut into.
func (ep *Endpoint) PostTransfer(t *Transfer) error {
	return opError(t.Flags.transferName(), Address{}, ep.engine.PostBlocks(&t.state, t.request(ep)))
}

// Transfer is the blocking form of [Endpoint.PostTransfer]. It makes no completion.
func (ep *Endpoint) Transfer(ctx context.Context, t *Transfer) error {
	return ep.provider.failure(t.Flags.transferName(), ep.engine.MoveBlocks(ctx, &t.state, t.request(ep)))
}

func (f Flags) transferName() string {
	if f&(Read|Write) == 0 {
		return "transfer"
	}
	return (f & (Read | Write)).operation()
}

// WriteBlocks is [Endpoint.Transfer] for blocks that are written once, and so not worth preparing.
func (ep *Endpoint) WriteBlocks(ctx context.Context, to Peer, blocks []Block) error {
	return ep.moveBlocks(ctx, to, Write, blocks)
}

// ReadBlocks is [Endpoint.WriteBlocks] the other way round.
func (ep *Endpoint) ReadBlocks(ctx context.Context, from Peer, blocks []Block) error {
	return ep.moveBlocks(ctx, from, Read, blocks)
}

// A passingTransfer has a list of its own, which uses its caller's slice.
type passingTransfer struct {
	Transfer
	list blocks.List
}

var passingTransfers = sync.Pool{New: func() any { return new(passingTransfer) }}

func (ep *Endpoint) moveBlocks(ctx context.Context, peer Peer, way Flags, all []Block) error {
	t, _ := passingTransfers.Get().(*passingTransfer)
	defer passingTransfers.Put(t)
	t.list.Set(sys.AliasAll[blocks.Block](all))
	defer t.list.Set(nil)
	t.Blocks, t.Peer, t.Flags = BlockList{blocks.Selection{List: &t.list}}, peer, way
	return ep.Transfer(ctx, &t.Transfer)
}
