package engine

import (
	"context"

	"github.com/weft-fabric/weft/internal/atomics"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// An access to mapped memory needs no op if it is short, in one piece, and passes nothing. It then takes so
// few instructions that describing it by a Request and an Access would double them.

// An attempt is the outcome of such an access.
type attempt uint8

const (
	declined attempt = iota // nothing has been done
	succeeded
	cutShort // the region was closed meanwhile
)

// AccessNow is Access for one buffer and one segment, unless it declines. With u it is an atomic
// one, and buf is u.Old. The flags are those of its verb, and perhaps Fence.
func (e *Endpoint) AccessNow(ctx context.Context, peer Addr, key, addr uint64, buf []byte, u *atomics.Update, flags Flags) (done bool, failure *Failure) {
	if err := e.enter(ctx); err != nil {
		return true, &Failure{Err: err}
	}
	how, c := declined, connOf(e.peers.Recent(peer))
	if c != nil && e.peers.Phase() == session.Running && e.tx.Sink != nil {
		how = c.accessNow(key, addr, buf, u, flags)
	}
	if how == cutShort {
		e.count(flags, 0, true)
		failure = c.closedUnder()
	}
	e.w.UnlockAfter(len(buf))
	return how != declined, failure
}

func (c *conn) closedUnder() *Failure {
	return &Failure{Err: errClosedUnder, Name: c.Name(), Committed: true}
}

// tryNow is accessNow for a request that has been checked, and makes its completion. It returns an op only if that has failed.
func (c *conn) tryNow(r *Request, a *request.Access, flags Flags, blocking bool) (o *op, done bool) {
	if a.Count != 1 || !r.IsPlain() || len(a.Operand.Bufs)|len(a.Compare.Bufs) != 0 {
		return nil, false
	}
	var u *atomics.Update
	if flags&Atomic != 0 {
		u = &atomics.Update{Op: uint32(a.Op), Type: uint32(a.Type), Operand: a.Operand.Buf, Compare: a.Compare.Buf, Old: r.Buf}
	}
	e, s := c.ep, &a.Segments[0]
	switch how := c.accessNow(s.Key, s.Addr, r.Buf, u, flags&(request.Services|Fence|RemoteData)); {
	case how == declined:
		return nil, false
	case how == cutShort:
		o = e.accept(&e.tx, r, flags, blocking)
		o.fail(c.closedUnder())
	case flags&Report != 0 && !blocking:
		entry := e.tx.Sink.Push()
		entry.Context, entry.Flags, entry.Len = r.Context, flags&request.Services, s.Len
	}
	return o, true
}

// mayPass reports whether an access with the given flags would pass nothing. That is remembered, unless a message could change it.
func (c *conn) mayPass(flags Flags) bool {
	if c.inOrder > 0 || !c.isClear() || !c.isSettled() {
		return false
	}
	allowed := c.takes & c.ep.cfg.Caps & (request.Services &^ request.Kinds)
	if !c.ep.cfg.Ordered {
		c.unqueued |= allowed
	}
	return flags&^allowed == 0
}

// accessNow makes the access, and counts it if it succeeds. Its flags are only those of its verb, Fence and RemoteData.
func (c *conn) accessNow(key, addr uint64, buf []byte, u *atomics.Update, flags Flags) attempt {
	if flags&^c.unqueued != 0 && (c.Link.Mapper == nil || !c.mayPass(flags)) {
		return declined
	}
	p := c.places.Find(key)
	n, need, limit := len(buf), transport.Rights(flags/Read)&(transport.MayRead|transport.MayWrite), passLimit
	if u != nil {
		if n, limit = max(n, len(u.Operand)), rma.MaxAtomicBytes; u.Op != uint32(atomics.Read) || atomics.Type(u.Type).IsWide() {
			need |= transport.MayWrite
		}
	}
	if p == nil || n > limit || need&^transport.Rights(p.Direct) != 0 {
		return declined
	}
	mem := p.Mapped(addr, n)
	if mem == nil || !p.View.IsCurrent() {
		return declined
	}
	var stood bool
	switch {
	case u != nil:
		if !u.TryShared(mem, flags&Read != 0) {
			return declined
		}
		stood = p.View.Stands()
	case flags&Write != 0:
		sys.CopyCached(mem, buf)
		stood = p.View.Stood()
		c.countMapped(p, wire.Write, n)
	default:
		sys.CopyCached(buf, mem)
		stood = p.View.Stood()
		c.countMapped(p, wire.Read, n)
	}
	if !stood {
		if flags&Read != 0 {
			clear(buf) // it may have been read after its owner had the memory back
		}
		return cutShort
	}
	if c.Stamp(); flags&c.ep.counted != 0 {
		c.ep.count(flags, n, false)
	}
	return succeeded
}
