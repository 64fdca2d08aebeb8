package weft

import "github.com/weft-fabric/weft/internal/engine"

// PostSends is [Endpoint.PostSend] for each of ops in turn, at a fraction of the cost: they share
// one lock, and those for one peer a system call or a few lines of shared memory. None is held afterwards.
//
// It stops at the first that is refused, and returns its index and the reason. Those before
// it are under way, and it and the rest have had no effect. So after [ErrAgain], reap
// completions and post ops[n:].
func (ep *Endpoint) PostSends(ops []Op) (n int, err error) { return ep.postAll(ops, true) }

// PostRecvs is [Endpoint.PostRecv] for each of ops, as [Endpoint.PostSends] is for sends.
func (ep *Endpoint) PostRecvs(ops []Op) (n int, err error) { return ep.postAll(ops, false) }

func (ep *Endpoint) postAll(ops []Op, send bool) (n int, err error) {
	name, post := "receive", ep.PostRecv
	if send {
		name, post = "send", ep.PostSend
	}
	for n < len(ops) {
		if ops[n].Trigger == nil {
			more, err := ep.postRun(ops[n:], send)
			if n += more; err != nil {
				return n, opError(name, Address{}, err)
			}
		} else if err = post(&ops[n]); err != nil {
			return n, err
		} else {
			n++
		}
	}
	return n, nil
}

// postRun posts ops up to the first that has a trigger.
func (ep *Endpoint) postRun(ops []Op, send bool) (n int, err error) {
	poster, err := ep.engine.Post()
	if err != nil {
		return 0, err
	}
	var r engine.Request
	for ; n < len(ops) && ops[n].Trigger == nil; n++ {
		if send {
			ops[n].describe(&r, ep.txFlags)
			err = poster.Send(&r)
		} else {
			ops[n].describe(&r, ep.rxFlags)
			err = poster.Recv(&r)
		}
		if err != nil {
			break
		}
	}
	poster.End()
	return n, err
}
