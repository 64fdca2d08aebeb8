package ofi

import "time"

// Many providers have no wait object, and move nothing unless both ends poll. So an end that
// stops polling says that it dozes, and how much it has received. Its peer rings if it has sent more, or
// when it next does. An end that has been rung polls until it has all that the ring announced.

type doorbell struct {
	peerDozes  bool
	expected   uint32        // what the latest ring has announced
	announced  bool          // that may have yet to come
	asked      bool          // the peer waits for a report
	tickedAt   uint32        // what the peer had confirmed at the last tick
	askedFor   uint32        // what we had sent when we last asked
	unanswered time.Duration // since the peer last confirmed anything
}

// expects reports whether datagrams are known to be on their way.
func (c *conn) expects() bool {
	c.announced = c.announced && int32(c.expected-c.got) > 0
	return c.announced
}

// wake follows a send.
func (c *conn) wake() {
	if c.peerDozes {
		c.ring(kindRing)
	}
	c.t.await(c)
}

func (c *conn) ring(k kind) {
	c.peerDozes = false
	c.sayCount(k, c.sent)
}

// prompt is for a tick of a connection that waits. Only the peer's count shows that the provider has
// finished with an inject, and the provider may need the peer's help to finish anything else.
func (c *conn) prompt(period time.Duration) {
	stuck := c.acked == c.tickedAt && c.acked != c.sent
	if stuck {
		c.unanswered += period
	}
	switch {
	case stuck && c.askedFor != c.sent:
		c.askedFor = c.sent
		c.ring(kindAsk)
	case c.peerDozes && (c.sending > 0 || c.t.retry.Has(&c.inRetry) || c.pieces.Len() > 0 && c.moved == c.movedAtTick):
		c.ring(kindRing)
	}
	c.tickedAt, c.movedAtTick = c.acked, c.moved
}

func (c *conn) rung(sent uint32, asks bool) error {
	if int32(sent-c.got) > window {
		return errOutOfTurn
	}
	c.expected, c.announced, c.asked = sent, true, c.asked || asks
	if c.expects() {
		c.t.await(c)
	} else if c.asked {
		c.report(kindReport)
	}
	c.t.awake.Add(&c.inAwake, c)
	c.t.stir()
	return nil
}

func (c *conn) report(k kind) {
	c.confirmed, c.confirmedAt, c.asked = c.got, c.read, false
	c.sayCount(k, c.got)
}

// doze is for a transport that is being armed.
func (c *conn) doze() {
	if c.up && !c.expects() {
		c.t.awake.Remove(&c.inAwake)
		c.report(kindDoze)
	}
}

func (c *conn) reported(got uint32, dozes bool) error {
	if c.peerDozes = c.peerDozes || dozes; dozes && got != c.sent {
		c.ring(kindRing)
	}
	return c.confirm(got)
}
