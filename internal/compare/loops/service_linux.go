package main

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/weft-fabric/weft"
)

func onlyPeer(links []link) (peer, error) {
	p, ok := links[0].(peer)
	if !ok {
		return p, errors.New("-over: this job is for Weft's providers")
	}
	return p, nil
}

// calls returns the round trips per second of several callers, each with a handler of its own.
func calls(r *rank) (float64, error) {
	in := make([]byte, r.callers*r.size)
	each := func(count int) int { return (count + r.callers - 1) / r.callers }
	seconds, err := r.timed(in, func(links []link, count int) error {
		p, err := onlyPeer(links)
		if err != nil {
			return err
		}
		var wg sync.WaitGroup
		errs, trip := make([]error, r.callers), answer
		if r.leads() {
			trip = exchange
		}
		for i := range r.callers {
			wg.Go(func() {
				own, out := link(peer{p.ep, p.handle, uint64(i)}), payload(r.size)
				for n := each(count); n > 0 && errs[i] == nil; n-- {
					errs[i] = trip(own, out, in[i*r.size:][:r.size])
				}
			})
		}
		wg.Wait()
		return errors.Join(errs...)
	})
	return float64(each(r.count)*r.callers) / seconds, err
}

// A batcher posts slices of operations, and counts those that have not ended.
type batcher struct {
	peer
	queue   *weft.CompletionQueue
	pending int
	done    [2 * window]weft.Completion
	err     error
}

func (b *batcher) ops(buf []byte, n int) []weft.Op {
	return slices.Repeat([]weft.Op{{Peer: b.handle, Buf: buf, Tag: b.tag, Flags: weft.Tagged}}, n)
}

func (b *batcher) post(post func([]weft.Op) (int, error), ops []weft.Op) {
	n, err := post(ops)
	if b.pending += n; err != nil {
		b.err = err
	}
}

// reap spins until at most keep are left. If the other rank never moves, the launcher ends it.
func (b *batcher) reap(keep int) {
	for b.pending > keep && b.err == nil {
		n := b.queue.Poll(b.done[:])
		for i := range n {
			if err := b.done[i].Err; err != nil {
				b.err = err
			}
		}
		b.pending -= n
	}
}

// batches returns the messages per second when each window is posted by one call. As in
// "weft bench", the answer to a window says that the receives for the next but one are posted.
func batches(r *rank) (float64, error) {
	message, reply := make([]byte, r.size), payload(1)
	inbox := message
	if r.leads() {
		message, inbox = payload(r.size), reply
	}
	windowsOf := func(count int) int { return max(count/window, 2) }
	seconds, err := r.timed(inbox, func(links []link, count int) error {
		p, err := onlyPeer(links)
		if err != nil {
			return err
		}
		b := &batcher{peer: p, queue: p.ep.CompletionQueue()}
		messages, replies, windows := b.ops(message, window), b.ops(reply, 1), windowsOf(count)
		if r.leads() {
			_, b.err = p.ep.Recv(context.Background(), p.handle, p.tag+1, nil)
			for range windows {
				b.post(p.ep.PostSends, messages)
				b.post(p.ep.PostRecvs, replies)
				b.reap(1)
			}
		} else {
			b.post(p.ep.PostRecvs, slices.Repeat(messages, 2))
			b.err = errors.Join(b.err, p.ep.Send(context.Background(), p.handle, p.tag+1, nil))
			for left := windows; left > 0; left-- {
				if b.reap(min(left-1, 1) * window); left > 2 {
					b.post(p.ep.PostRecvs, messages)
				}
				b.post(p.ep.PostSends, replies)
			}
		}
		b.reap(0)
		return b.err
	})
	return float64(windowsOf(r.count)*window) / seconds, err
}
