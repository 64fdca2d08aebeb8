package weft

import (
	"cmp"

	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/errno"
)

// MaxConnData returns how many bytes a connection's request, accept and reject
// can each carry.
func (ep *Endpoint) MaxConnData() int { return session.MaxConnData }

// Connect enables a MSG endpoint and asks the passive endpoint at addr, or at
// the Dest of ep's Info if addr is zero, for a connection. It does not block:
// [EventConnected] or [EventFailed] follows. Sends posted meanwhile wait for it.
// Data may have up to [Endpoint.MaxConnData] bytes, here and in Accept and Reject.
func (ep *Endpoint) Connect(addr Address, data []byte) error {
	addr = cmp.Or(addr, ep.info.Dest)
	name, err := ep.provider.RemoteName(addr.inFabric())
	if err == nil {
		err = ep.engine.Connect(name, data)
	}
	return opError("connect", addr, err)
}

// Accept enables a MSG endpoint and makes it the other end of a request.
// Its [EventConnected] is queued before the connector can see the accept.
func (ep *Endpoint) Accept(r *ConnRequest, data []byte) error {
	if r == nil || r.Listener == nil || r.Listener.provider != ep.provider {
		return opError("accept", Address{}, errno.Invalid.With("not a request of provider "+ep.provider.Name))
	}
	return opError("accept", ep.provider.address(r.request.Remote), ep.engine.Accept(r.request, data))
}

// TakeOver gives ep, before it is enabled, the address of a passive endpoint
// that is not listening. All that can be done with p afterwards is to close it.
func (ep *Endpoint) TakeOver(p *PassiveEndpoint) error {
	if p == nil || p.provider != ep.provider {
		return opError("take over", Address{}, errno.Invalid.With("not a passive endpoint of provider "+ep.provider.Name))
	}
	return opError("take over", p.Addr(), ep.engine.TakeOver(p.engine))
}

// A ConnRequest is a connector's request, to be given to [Endpoint.Accept] or
// rejected. The connector waits for that no longer than its peer timeout.
type ConnRequest struct {
	Listener *PassiveEndpoint // where it arrived
	request  *session.ConnRequest
}

// Local returns the address that the connector has reached.
func (r *ConnRequest) Local() Address {
	if r.request == nil {
		return Address{}
	}
	return r.Listener.provider.address(r.request.Local)
}

// Reject refuses the connection. The connector gets data with its [EventFailed].
func (r *ConnRequest) Reject(data []byte) error {
	if r.request == nil {
		return opError("reject", Address{}, errNil)
	}
	return opError("reject", Address{}, r.request.Reject(data))
}
