package weft

import (
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/sys"
)

// PostSends is [Endpoint.PostSend] for each of ops in turn, at a fraction of the cost: they share
// one lock, and those for one peer a system call or a few lines of shared memory. None is held afterwards.
//
// It stops at the first that is refused, and returns its index and the reason. Those before
// it are under way, and it and the rest have had no effect. So after [ErrAgain], reap
// completions and post ops[n:].
func (ep *Endpoint) PostSends(ops []Op) (n int, err error) { return ep.postAll(ops, true) }

// PostRecvs is [Endpoint.PostRecv] for each of ops, as [Endpoint.PostSends] is for sends.
func (ep *Endpoint) PostRecvs(ops []Op) (n int, err error) { return ep.postAll(ops, false) }

func (ep *Endpoint) postAll(ops []Op, sends bool) (done int, err error) {
	name, defaults := "receive", ep.rxFlags
	if sends {
		name, defaults = "send", ep.txFlags
	}
	var n int
	for ; done < len(ops) && err == nil; done += n {
		switch rest := sys.AliasAll[engine.Request](ops[done:]); {
		case ops[done].Trigger != nil:
			if n, err = 1, ep.later(name, &ops[done], defaults, nil); err != nil {
				return done, err
			}
		case sends:
			n, err = ep.engine.PostSends(rest, engine.Flags(defaults))
		default:
			n, err = ep.engine.PostRecvs(rest, engine.Flags(defaults))
		}
	}
	if err != nil {
		return done, opError(name, Address{}, err)
	}
	return done, nil
}
