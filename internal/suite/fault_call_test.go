//go:build unix

package suite

import (
	"context"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
)

// A faultCall is a blocking call in a goroutine of its own.
type faultCall struct {
	cancel context.CancelFunc
	parked chan struct{} // closed once the call sleeps, or has returned
	done   chan struct{}
	result faultResult
}

type faultResult struct {
	weft.Message
	err error
}

// faultBegin starts a call, which must return by the end of the test.
func faultBegin(t *testing.T, call func(context.Context) (weft.Message, error)) *faultCall {
	ctx, cancel := context.WithCancel(bounded(t))
	c := &faultCall{cancel: cancel, parked: make(chan struct{}), done: make(chan struct{})}
	park := sync.OnceFunc(func() { close(c.parked) })
	go func() {
		defer close(c.done)
		defer park()
		c.result.Message, c.result.err = call(faultContext{ctx, park})
	}()
	t.Cleanup(func() {
		cancel()
		<-c.done
	})
	return c
}

// end waits for the call to return.
func (c *faultCall) end() faultResult {
	<-c.done
	return c.result
}

// A faultContext tells when a call is about to sleep, which is when it asks for Done.
type faultContext struct {
	context.Context
	asked func()
}

func (c faultContext) Done() <-chan struct{} {
	c.asked()
	return c.Context.Done()
}

func faultClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// faultPostWaiters posts one of each operation that waits on n's peer, and returns their number.
func faultPostWaiters(t *testing.T, n *node, region weft.RemoteRegion) int {
	long, old := make([]byte, large), make([]uint64, 1)
	n.send(t, weft.Op{Buf: long, Tag: faultNever, Flags: weft.Tagged})
	n.send(t, weft.Op{Tag: faultNever, Flags: weft.Tagged | weft.TransmitComplete})
	n.recv(t, weft.Op{Peer: n.peer})
	check(t, n.PostWrite(&weft.Op{Peer: n.peer, Buf: long[:8]}, region.Slice(0, 8)))
	check(t, n.PostRead(&weft.Op{Peer: n.peer, Buf: make([]byte, 8)}, region.Slice(0, 8)))
	check(t, n.PostAtomic(&weft.Op{Peer: n.peer}, weft.NewUpdate(weft.AtomicSum, []uint64{1}, nil, old), region.Slice(0, 8)))
	return 6
}
