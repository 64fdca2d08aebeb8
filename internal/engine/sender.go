package engine

import (
	"github.com/weft-fabric/weft/internal/engine/receipt"
	"github.com/weft-fabric/weft/internal/list"
)

// A sender holds a connection's sends and accesses once they have begun, each in the list of its stage.
type sender struct {
	current  *op // the link is writing a frame from its buffer
	bulkTurn bool

	waiting, bulk, moving list.List[op]
}

// FailSends implements [session.Handler].
func (c *conn) FailSends(err error) {
	c.Link.Discard()
	c.unqueued = 0
	for _, l := range [...]*list.List[op]{&c.cutting, &c.cut} {
		for o := range l.All {
			c.failSend(o, err)
		}
	}
	c.Ledger.Fail(func(s *receipt.Send) {
		if o := c.opOf(s); o != nil {
			c.failSend(o, err)
		}
	})
	if o := c.current; o != nil {
		c.failSend(o, err)
	}
	for _, l := range []*list.List[op]{&c.waiting, &c.moving, &c.bulk, &c.answers, &c.accesses, &c.queued} {
		for o := range l.All {
			c.failSend(o, err)
		}
	}
}

func (c *conn) failSend(o *op, err error) {
	if o.blocks != nil {
		o.stopCutting(&Failure{Err: err, Name: c.Name()})
		return
	}
	// From its header on, the peer may have matched it.
	committed := o.stage >= writing
	if c.unlink(o); o.flags&Inject != 0 {
		c.ep.peers.Lose(c.Name(), err)
	}
	if o.recalling() {
		err = o.failure.Err // it was canceled first
	}
	o.fail(&Failure{Err: err, Name: c.Name(), Committed: committed})
}

// unlink takes the send o out of wherever its stage says it is.
func (c *conn) unlink(o *op) {
	if o.stage == writing {
		c.current = nil
	} else if o == c.part {
		c.part = nil
	} else if l := c.listOf(o.stage); l != nil {
		if l.Remove(&o.node); o.stage < writing && o.flags&Fence != 0 {
			c.fences--
		}
	}
	o.stage = loose
}

// place puts the loose send o in the list of stage s.
func (c *conn) place(o *op, s stage) {
	if o.stage, o.conn = s, c; s < writing && o.flags&Fence != 0 {
		c.fences++
	}
	if c.listOf(s).Push(&o.node, o); s < writing {
		c.unqueued = 0
	}
	c.Watch()
}

func (c *conn) listOf(s stage) *list.List[op] {
	switch s {
	case queued:
		return &c.queued
	case accessing:
		return &c.accesses
	case answering:
		return &c.answers
	case waiting:
		return &c.waiting
	case bulk:
		return &c.bulk
	case moving:
		return &c.moving
	case cutting:
		return &c.cutting
	case cut:
		return &c.cut
	default:
		return nil
	}
}
