package engine

import "github.com/weft-fabric/weft/internal/engine/av"

// A peer keeps the handle by which a message or an event has first named it, until it has gone. So an insert
// takes over a stranger's handle, and the handle of a removed entry stays that of its peer. Only
// where the vector is a table does the handle follow the entry instead, as C programs expect.

// show returns the handle of p, for the application to see.
func (p *peer) show() Addr {
	switch e := p.ep; {
	case p.handle != 0 || p.addr == 0 && (p.refs == 0 || e.cfg.Connected):
	case p.addr != 0:
		if p.handle = e.av.Handle(p.addr); p.handle != p.addr {
			e.alias(p, p.handle)
		}
	case p.alias != 0:
		p.handle = p.alias
	case e.av != nil:
		p.handle = e.alias(p, e.av.Strangers.Next())
	default:
		p.handle = e.alias(p, e.strangers.Next())
	}
	return p.handle
}

// showAsSender is show for a completion, or for the result of a blocking call.
func (p *peer) showAsSender(blocking bool) Addr {
	if p.addr == 0 && !blocking && (p.ep.cfg.Table || p.ep.cfg.SourceErr) {
		return 0
	}
	return p.show()
}

func (e *Endpoint) alias(p *peer, handle Addr) Addr {
	p.alias = handle
	e.handles.Alias(handle, p)
	return handle
}

// setEntry gives p another entry, or with zero none.
func (p *peer) setEntry(addr Addr) {
	if p.addr = addr; p.ep.cfg.Table {
		p.handle = 0
	}
}

// keepHandle is for a peer whose entry is being removed.
func (e *Endpoint) keepHandle(p *peer, addr Addr) {
	switch {
	case p.refs == 0:
		e.dropHandle(p)
	case p.handle == addr && p.alias == 0 && !e.cfg.Table:
		e.av.Hold(e.alias(p, addr).Entry())
	}
}

// dropHandle is for a peer that has gone.
func (e *Endpoint) dropHandle(p *peer) {
	alias := p.alias
	if p.handle, p.alias = 0, 0; alias == 0 {
		return
	}
	if alias&av.Stranger == 0 {
		e.av.Release(alias.Entry())
	}
	e.handles.Unalias(e.w.Loop, alias, p, p.name)
}

// PeerName returns the name of a handle's peer or, on a MSG endpoint, of its only one.
func (e *Endpoint) PeerName(addr Addr) (name string, err error) {
	e.inspect(func() {
		if e.cfg.Connected {
			if err = e.notConnected(); e.only != nil && e.only.name != "" {
				name, err = e.only.name, nil
			}
			return
		}
		if e.av != nil {
			if name, err = e.av.Lookup(addr.Entry()); err == nil {
				return
			}
		}
		var p *peer
		if p, err = e.peerAt(addr); err == nil {
			name = p.name
		} else if last, known := e.handles.Departed(addr); known {
			name, err = last, nil
		}
	})
	return name, err
}
