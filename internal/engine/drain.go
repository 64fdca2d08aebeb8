package engine

import (
	"errors"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
)

// closeLink closes the link of c, which ends with err. No kernel sees to the rest
// of a Drainer's stream, so its endpoint does not close before it is through.
func (c *conn) closeLink(err error) {
	e := c.ep
	if link, ok := secure.Inner(c.link).(transport.Drainer); ok && c.used && errors.Is(err, errno.Shutdown) && link.Drain(c.drainEnded) {
		e.draining.Push(&c.inDraining, c)
	} else {
		c.link.Close()
	}
}

func (c *conn) drainEnded(err error) {
	e := c.ep
	if e.draining.Remove(&c.inDraining); err != nil {
		e.lose(c.name, err)
	}
	e.checkDrained()
}

func (e *Endpoint) isDrained() bool { return e.connCount == e.standing && e.draining.Empty() }

// checkDrained ends the waits for e to be drained, if it is.
func (e *Endpoint) checkDrained() {
	if !e.isDrained() {
		return
	}
	for _, o := range e.drainers {
		o.finish()
	}
}
