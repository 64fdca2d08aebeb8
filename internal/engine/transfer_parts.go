package engine

import (
	"github.com/weft-fabric/weft/internal/engine/blocks"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/wire"
)

const (
	// maxParts bounds those under way on one connection, and maxMovingParts does so while
	// a device or the processor has one, since a cancel waits for the first.
	maxParts, maxMovingParts = 32, 4
)

// transfers are those of a connection that have begun.
type transfers struct {
	cutting, cut list.List[op]
	part         *op // has been cut, and has not begun
	parts        int // accesses that have not ended; a notice may wait for as long as the peer likes
	stepped      int // what the processor has done since c last let others have a turn
}

// nextPart returns a part that may begin now, or nil.
func (c *conn) nextPart() *op {
	if c.part == nil && c.parts < maxParts && (c.parts < maxMovingParts || c.moving.Empty()) {
		for o := range c.cutting.All {
			if o.cutPart(); c.part != nil {
				break
			}
		}
	}
	o := c.part
	if o == nil {
		return nil
	}
	if o.lane = c.laneFor(o); o.lane == notYet {
		return nil
	}
	return o
}

// cutPart gives its connection the next part of the transfer o, if there is one now.
func (o *op) cutPart() {
	t, c := o.blocks, o.conn
	if t.checking && !o.checkOn() {
		return
	}
	if t.cutter.Done(&t.blocks) {
		o.stopCutting(nil)
		return
	}
	pieces := wire.MaxBlocks
	if c.Link.Lacks(link.Blocks) {
		pieces = wire.MaxSegments
	}
	part := o.newPart(o.flags&request.Services, request.VerbOf(o.flags))
	part.stage, c.part = accessing, part
	switch err := t.cutter.Cut(&t.blocks, &part.remote.Access, part.local(), pieces); {
	case err != nil:
		o.stopCutting(&Failure{Err: err})
	case t.cutter.Done(&t.blocks):
		o.moveTo(cut)
	case t.checked:
		c.unlink(o) // others get a turn
		c.place(o, cutting)
	default:
		// An only part needs no check, since its target makes one.
		t.cutter = blocks.Cutter{}
		o.startCheck()
		o.cutPart()
	}
}

func (o *op) newPart(flags Flags, verb wire.Verb) *op {
	e := o.ep
	part := e.newOp(flags, 0)
	e.posts++
	part.whole, part.conn, part.order = o, o.conn, e.posts
	o.blocks.parts.Push(&part.makeRemote(&wire.Access{Verb: verb}).inWhole, part)
	if flags&RMA != 0 {
		o.conn.parts++
	}
	return part
}

func (o *op) dropPart() {
	o.whole.blocks.parts.Remove(&o.remote.inWhole)
	if o.flags&RMA != 0 {
		o.conn.parts--
	}
	o.finish()
}

// dropUnbegun forgets the part of the transfer o that waits to begin, if there is one.
func (o *op) dropUnbegun() {
	if part := o.conn.part; part != nil && part.whole == o {
		o.conn.unlink(part)
		part.dropPart()
	}
}

// endPart is sent or fail for a part.
func (o *op) endPart(failure *Failure) {
	whole, c, t := o.whole, o.conn, o.whole.blocks
	if failure == nil && o.flags&RMA != 0 {
		t.Moved.Add(int64(o.buf.Len))
	}
	t.committed = t.committed || failure == nil || failure.Committed
	if o.dropPart(); !c.cutting.Empty() {
		c.Schedule()
	}
	switch {
	case failure == nil || whole.failure != nil || t.stopping:
		whole.reviewBlocks()
	case !t.checked && isBadBlock(failure.Err):
		whole.failure = failure
		whole.startCheck() // to name it
		c.Schedule()
	default:
		whole.stopCutting(failure)
	}
}

func isBadBlock(err error) bool {
	code := errno.Of(err)
	return code == errno.NoKey || code == errno.Fault || code == errno.Access
}

func (o *op) startCheck() {
	t := o.blocks
	o.dropUnbegun()
	o.moveTo(cutting)
	t.checking = true
	t.check.Start(&t.blocks, !o.conn.Link.Lacks(link.Blocks))
}

// checkOn takes the check of the transfer o further, and reports whether its blocks can now be cut.
func (o *op) checkOn() bool {
	t, c := o.blocks, o.conn
	for extent, ok := t.check.Wants(); ok; extent, ok = t.check.Wants() {
		key := t.blocks.List.Extents[extent].Key
		if p := c.places.Find(key); p != nil && p.IsLive() {
			t.check.Learn(extent, &p.Place)
		} else {
			c.ask(question{key, o.id, extent})
		}
	}
	if t.check.IsWaiting() || c.w.IsPostponed(&c.Task) {
		return false
	}
	switch over, err := t.check.Step(&t.blocks, rma.Needs(&wire.Access{Verb: request.VerbOf(o.flags)})); {
	case !over:
		c.w.Postpone(&c.Task)
	case err != nil:
		o.failure = &Failure{Err: err, Name: c.Name()}
		fallthrough
	case o.failure != nil:
		o.stopCutting(nil)
	default:
		t.checking, t.checked = false, true
		return true
	}
	return false
}
