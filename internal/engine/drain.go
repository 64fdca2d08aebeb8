package engine

import (
	"errors"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/transport"
)

// closeLink closes the link of c, which ends with err. No kernel sees to the rest
// of a Drainer's stream, so its endpoint does not close before it is through.
func (c *conn) closeLink(err error) {
	e := c.ep
	if link, ok := c.link.(transport.Drainer); ok && c.used && errors.Is(err, errno.Shutdown) && link.Drain(c.drainEnded) {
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

func (e *Endpoint) isDrained() bool { return e.conns.Empty() && e.draining.Empty() }

// checkDrained ends the waits for e to have no connection, if it has none.
func (e *Endpoint) checkDrained() {
	if !e.isDrained() {
		return
	}
	for _, o := range e.drainers {
		o.finish()
	}
}
