package setup

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
)

// setNames gives cfg the name to bind to, and the one to give out.
func (r *Request) setNames(cfg *engine.Config, env fabric.Env) (err error) {
	p, low, high := r.Provider, cfg.Transport.PortLow, cfg.Transport.PortHigh
	if low > high {
		return errno.Invalid.With(fmt.Sprintf("the port range %d to %d is empty", low, high))
	}
	if cfg.DialOnly {
		if _, err := p.RemoteName(r.Where.Src); err == nil {
			return errno.Invalid.With(fmt.Sprintf("an endpoint that only dials cannot listen at %v", r.Where.Src))
		}
		return nil
	}
	if r.Advertise != (fabric.Address{}) {
		name, err := p.RemoteName(r.Advertise)
		if err != nil {
			return err
		}
		cfg.Advertise = func(string) string { return name }
	} else if outside := env.Advertise; !p.Local {
		cfg.Advertise = func(name string) string { return outside.For(name, low, high) }
	}
	cfg.Name, err = p.LocalName(r.Where.Src)
	return err
}
