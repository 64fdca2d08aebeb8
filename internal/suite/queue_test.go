package suite

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestQueueSharedBySeveralEndpoints(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		first := k.open(t, setup{})
		ring := []*node{first}
		for range 11 {
			ring = append(ring, k.sibling(t, first, first.cq, first.cq, nil))
		}
		for _, size := range []int{small, large} {
			source := payload(1, size+len(ring))
			for i, n := range ring {
				next := (i + 1) % len(ring)
				n.recv(t, weft.Op{Buf: make([]byte, size), Context: uint64(i)})
				n.send(t, weft.Op{Peer: n.meet(t, ring[next]), Buf: source[next:][:size], Context: 100})
			}
			for i, got := range first.succeed(t, 2*len(ring))[:len(ring)] {
				wantBytes(t, got.Buf, source[i:][:size])
			}
			ring[1].recv(t, weft.Op{Context: 2})
			first.recv(t, weft.Op{Context: 1})
			check(t, ring[1].Close()) // and the others carry on
			wantError(t, first.next(t, 2).Err, weft.ErrCanceled)
			check(t, first.Cancel(1))
			wantError(t, first.next(t, 1).Err, weft.ErrCanceled)
			ring = slices.Delete(ring, 1, 2)
		}
	})
}

func TestSeparateSendAndReceiveQueues(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.unbound(t, setup{})
		sends := &node{Endpoint: p.Endpoint, cq: p.cq}
		recvs := &node{Endpoint: p.Endpoint, cq: must(p.domain.NewCompletionQueue())(t)}
		check(t, errors.Join(p.BindCompletionQueue(recvs.cq, weft.Recv), p.BindCompletionQueue(sends.cq, weft.Send)))
		wantEqual(t, "the endpoint's queue", p.CompletionQueue(), recvs.cq)
		var remote *node
		if k.typ == weft.MSG {
			var asked weft.Event
			remote, asked = k.request(t, nil)
			check(t, errors.Join(p.BindEventQueue(p.eq), p.Accept(asked.Request, nil)))
		} else {
			check(t, errors.Join(p.BindAddressVector(p.av), p.Enable()))
			remote = k.open(t, setup{})
			sends.peer = sends.meet(t, remote)
		}
		echoed := inBackground(func() error { return echo(bounded(t), remote, 0, 1) })
		recvs.recv(t, weft.Op{Buf: make([]byte, echoLimit), Context: 1, Flags: weft.Tagged})
		sends.send(t, weft.Op{Buf: payload(1, echoLimit), Context: 2, Flags: weft.Tagged})
		wantBytes(t, recvs.next(t, 1).Buf, payload(1, echoLimit))
		check(t, errors.Join(sends.next(t, 2).Err, echoed()))
		sends.wantQuiet(t)
		recvs.wantQuiet(t)
		check(t, errors.Join(p.Close(), recvs.cq.Close()))
	})
}

func TestEndpointJoinsTwoQueuesInUse(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		first := k.open(t, setup{})
		cq := closing(t, must(first.domain.NewCompletionQueue())(t))
		second := k.sibling(t, first, cq, cq, nil)

		// It joins while a goroutine already waits on the queue for its sends.
		var joiner *node
		got := make([]weft.Completion, 1)
		must(first.cq.Wait(onWait(t, func() {
			joiner = k.sibling(t, first, first.cq, second.cq, nil)
			joiner.send(t, weft.Op{Peer: joiner.meet(t, first), Context: 1, Flags: weft.Tagged})
		}), got))(t)
		wantEqual(t, "context", got[0].Context, 1)

		data := payload(1, large)
		for range 10 {
			joiner.send(t, weft.Op{Peer: joiner.meet(t, first), Buf: data, Context: 2})
			first.recv(t, weft.Op{Buf: make([]byte, large), Context: 1})
			wantBytes(t, first.succeed(t, 2)[0].Buf, data)
			second.send(t, weft.Op{Peer: second.meet(t, joiner), Buf: data, Context: 2})
			joiner.recv(t, weft.Op{Buf: make([]byte, large), Context: 1})
			wantBytes(t, second.succeed(t, 2)[0].Buf, data)
		}
	})
}

func TestPollFuncOfAQueueUnderTwoLocks(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		const pollers, each = 4, 50
		first := k.open(t, setup{})
		other := closing(t, must(first.domain.NewCompletionQueue())(t))
		k.sibling(t, first, other, other, nil)
		senders := []*node{first, k.sibling(t, first, first.cq, other, nil)}
		target := k.open(t, setup{})
		for i := range uint64(pollers * each) {
			n := senders[i%2]
			n.send(t, weft.Op{Peer: n.meet(t, target), Tag: i, Context: i, Flags: weft.Tagged})
		}
		var seen [pollers * each]atomic.Bool
		ctx := bounded(t)
		inParallel(t, pollers, func(int) (failure error) {
			take := func(c *weft.Completion) bool {
				before := c.Context
				runtime.Gosched() // for another poller to be handed one meanwhile
				if c.Err != nil || c.Context != before || c.Tag != before || seen[before].Swap(true) {
					failure = fmt.Errorf("context %d came twice, or became %+v", before, *c)
				}
				return true
			}
			for taken := 0; taken < each && failure == nil; {
				if taken += first.cq.PollFunc(1, take); ctx.Err() != nil {
					return ctx.Err()
				}
			}
			return failure
		})
	})
}

func TestWaitFromManyGoroutines(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const waiters, each = 8, 100
		a, b := k.connected(t)
		for i := range uint64(waiters * each) {
			b.recv(t, weft.Op{Context: i})
		}
		var seen [waiters * each]atomic.Bool
		ctx := bounded(t)
		sent := inBackground(func() (err error) {
			for i := 0; i < waiters*each && err == nil; i++ {
				// An acknowledged send gives the waiters time to fall asleep.
				err = a.SendOp(ctx, &weft.Op{Peer: a.peer, Flags: []weft.Flags{0, 0, 0, weft.TransmitComplete}[i%4]})
			}
			return err
		})
		inParallel(t, waiters, func(int) error {
			var got [1]weft.Completion
			for range each {
				if _, err := b.cq.Wait(ctx, got[:]); err != nil {
					return err
				}
				if seen[got[0].Context].Swap(true) {
					return fmt.Errorf("context %d completed twice", got[0].Context)
				}
			}
			return nil
		})
		check(t, sent())
	})
}

func TestClosingAQueueEndsItsWaits(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		n := k.open(t, setup{})
		check(t, n.Close())
		_, err := n.cq.Wait(onWait(t, func() { check(t, n.cq.Close()) }), make([]weft.Completion, 1))
		wantError(t, err, weft.ErrBadState)
		wantError(t, errorOf(n.eq.Wait(onWait(t, func() { check(t, n.eq.Close()) }))), weft.ErrBadState)
	})
}
