package weft

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

// maxContexts bounds the contexts of a scalable endpoint.
const maxContexts = 1024

// A ScalableEndpoint is one address for several RDM endpoints, its contexts.
// Given completion queues of their own they share no lock, so each can be run
// flat out by its own goroutine. Peers choose among them with [Peer.Context].
type ScalableEndpoint struct {
	domain   *Domain
	engine   *session.Scalable
	info     Info
	config   *engine.Config
	users    usage
	contexts []usage // closed once that context has been made
}

// NewScalableEndpoint listens at info.Src. The first info.Endpoint.TxContexts of
// its contexts can send, and the first info.Endpoint.RxContexts can be reached.
func (d *Domain) NewScalableEndpoint(info Info, cfg *Config) (*ScalableEndpoint, error) {
	s, err := d.newScalableEndpoint(info, cfg)
	return s, opError("open scalable endpoint", info.Src, err)
}

func (d *Domain) newScalableEndpoint(info Info, cfg *Config) (*ScalableEndpoint, error) {
	if info.Endpoint.Type == MSG || info.Endpoint.Type == DGRAM {
		return nil, errno.Invalid.With("only an RDM endpoint can be scalable")
	}
	if cfg != nil && cfg.DialOnly {
		return nil, errno.Invalid.With("a scalable endpoint is one address for several, so it has to listen")
	}
	info, config, err := d.adopt(info, cfg)
	if err != nil {
		return nil, err
	}
	e, err := session.NewScalable(&config.Config, info.Endpoint.RxContexts)
	if err != nil {
		d.users.done()
		return nil, err
	}
	contexts := make([]usage, max(info.Endpoint.TxContexts, info.Endpoint.RxContexts))
	return &ScalableEndpoint{domain: d, engine: e, info: info, config: config, contexts: contexts}, nil
}

// Addr returns the address that peers can reach.
func (s *ScalableEndpoint) Addr() Address { return s.domain.provider.address(s.engine.Name()) }

// Context makes the context of the given index, once. It is bound and enabled as
// any endpoint is, and until then requests for it are refused. It can also be
// enabled with the queue of one direction, and bound and enabled again for the other.
func (s *ScalableEndpoint) Context(index int) (*Endpoint, error) {
	var err error
	switch {
	case index < 0 || index >= len(s.contexts):
		err = errno.Invalid.With(fmt.Sprintf("context %d of %d", index, len(s.contexts)))
	case s.contexts[index].close() != nil:
		err = errno.Busy.With(fmt.Sprintf("context %d has been made already", index))
	default:
		err = s.users.add()
	}
	if err != nil {
		return nil, opError("open context", s.Addr(), err)
	}
	info, config := s.info, *s.config
	if index >= info.Endpoint.TxContexts {
		info.Caps &^= CapSend | CapRead | CapWrite
	}
	if index >= info.Endpoint.RxContexts {
		info.Caps &^= CapRecv | CapRemoteRead | CapRemoteWrite
	}
	info.Tx.Caps, info.Rx.Caps, config.Caps = info.Tx.Caps&info.Caps, info.Rx.Caps&info.Caps, engineCaps(info.Caps)
	return s.domain.wrap(engine.NewContext(&config, s.engine, index), info, &s.users), nil
}

// Close stops listening. It fails with [ErrBusy] while a context is open.
func (s *ScalableEndpoint) Close() error {
	err := s.users.close()
	if err == nil {
		s.engine.Close()
	}
	return s.domain.release("scalable endpoint", err)
}

// Context returns the handle of one receive context of p, which is a scalable
// endpoint's handle from an address vector. Context 0 is p itself. Messages from
// a context report such a handle as their source.
func (p Peer) Context(index uint16) Peer {
	if p == AnyPeer {
		return p
	}
	return Peer(engine.Addr(p).Entry().At(index))
}

// ContextIndex returns the index that [Peer.Context] was given for p, or zero.
func (p Peer) ContextIndex() uint16 { return engine.Addr(p).Context() }
