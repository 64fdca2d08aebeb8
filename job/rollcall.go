package job

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
)

// callRoll is rank 0's side. It ends for all once one rank gives up or is refused.
func callRoll(ctx context.Context, ep *weft.Endpoint, r *register) ([]contact, error) {
	for !r.closed() {
		if _, err := hear(ctx, ep, r); err != nil && ctx.Err() != nil {
			r.quitter, r.quit = 0, classOf(ctx.Err())
		} else if err != nil {
			return nil, err
		}
	}
	answer := r.roll()
	text, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	// The roll goes out even if ctx has just ended, and a stuck rank holds up no other.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	var sends sync.WaitGroup
	defer sends.Wait()
	tell := func(peer weft.Peer) {
		sends.Go(func() { _ = ep.Send(sending, peer, rollTag, text) }) // the job finds out if one has died
	}
	for _, peer := range r.callers() {
		tell(peer)
	}
	// Ranks that are a moment late would otherwise wait for rank 0, and never learn why.
	late, stop := context.WithTimeout(ctx, grace)
	defer stop()
	for r.refusal != nil && !r.full() {
		peer, err := hear(late, ep, r)
		if err != nil {
			break
		}
		tell(peer)
	}
	return answer.outcome(ctx, r.size)
}

// hear enters the next message in r, and returns its sender.
func hear(ctx context.Context, ep *weft.Endpoint, r *register) (weft.Peer, error) {
	msg, err := ep.RecvOp(ctx, &weft.Op{Buf: make([]byte, maxEntry), Tag: entryTag, Ignore: versionBits, Flags: weft.Tagged})
	if failure, ok := errors.AsType[*weft.Error](err); ok && failure.Committed {
		msg.Buf = nil // that failure is its sender's alone
	} else if err != nil {
		return 0, err
	}
	r.enter(msg.From, msg.Tag, msg.Buf)
	return msg.From, nil
}

// answerRoll is the side of the other ranks.
func answerRoll(ctx context.Context, ep *weft.Endpoint, master weft.Address, e entry) (r roll, err error) {
	peer, err := ep.AddressVector().Insert(master)
	if err != nil {
		return r, err
	}
	if err := e.send(ctx, ep, peer); err != nil {
		return r, err
	}
	answer, err := ep.Probe(ctx, peer, rollTag, versionBits)
	if err != nil && ctx.Err() != nil {
		late, cancel := overtime(ctx)
		defer cancel()
		e.Quit = classOf(ctx.Err())
		_ = e.send(late, ep, peer) // rank 0 may have answered and gone
		answer, err = ep.Probe(late, peer, rollTag, versionBits)
	}
	if err != nil {
		return r, err
	}
	if answer.Tag != rollTag {
		_ = answer.Discard() // so that rank 0 does not wait
		return r, errVersion("rank 0", uint8(answer.Tag&versionBits), "this rank")
	}
	msg, err := answer.Recv(context.WithoutCancel(ctx), make([]byte, min(answer.Len, maxEntry*(e.Size+1))))
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(msg.Buf, &r); err != nil {
		return r, errorf(weft.ErrProtocol, "a bad roll: %w", err)
	}
	return r, nil
}
