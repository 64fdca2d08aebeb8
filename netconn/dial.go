package netconn

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"github.com/weft-fabric/weft"
)

// Dial connects to a listener of this package, and returns a [*Conn]. The context
// bounds the dial alone. An address without a scheme, such as "node2:7000", is for
// the auto provider: shared memory on this host, and the network beyond it.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	return (*Config)(nil).Dial(ctx, address)
}

// Dial is the function [Dial] with the settings of cfg.
func (cfg *Config) Dial(ctx context.Context, address string) (net.Conn, error) {
	to, err := weft.ParseAddress(address)
	if err != nil {
		return nil, opError("dial", nil, nil, err)
	}
	c, err := cfg.newConn(to.Provider())
	if err == nil {
		if err = c.connect(ctx, to); err == nil {
			return c, nil
		}
		_ = c.close()
	}
	return nil, opError("dial", nil, fullAddr(to), err)
}

func (c *Conn) connect(ctx context.Context, to weft.Address) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.ep.Connect(to, []byte(greeting)); err != nil {
		return err
	}
	event, err := c.events.Wait(ctx)
	switch {
	case err != nil:
		return cmp.Or(ctx.Err(), err)
	case event.Err != nil && len(event.Data) > 0:
		return fmt.Errorf("%w: %q", event.Err, event.Data)
	case event.Err != nil:
		return event.Err
	case string(event.Data) != greeting:
		return errStranger
	}
	c.local, c.remote = endAddr(c.ep.Addr()), endAddr(event.Addr)
	return nil
}
