//go:build unix

package suite

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

// An exitSender sends messages with the tags below count. It gives up when it has made no
// headway for the given time, and returns the tags of those that were reported sent.
type exitSender func(t *testing.T, n *node, count, size int, limit time.Duration) (sent []uint64)

func exitSendBlocking(t *testing.T, n *node, count, size int, limit time.Duration) (sent []uint64) {
	for tag := range uint64(count) {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		err := n.Send(ctx, n.peer, tag, faultPattern(tag, size))
		if cancel(); errors.Is(err, context.DeadlineExceeded) {
			break
		}
		check(t, err)
		sent = append(sent, tag)
	}
	return sent
}

func exitSendPosted(t *testing.T, n *node, count, size int, limit time.Duration) (sent []uint64) {
	const window = 16
	var done [1]weft.Completion
	for posted := 0; len(sent) < count; {
		for ; posted < min(count, len(sent)+window); posted++ {
			n.send(t, weft.Op{Buf: faultPattern(uint64(posted), size), Tag: uint64(posted), Flags: weft.Tagged})
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		_, err := n.cq.Wait(ctx, done[:])
		if cancel(); errors.Is(err, context.DeadlineExceeded) {
			break
		}
		check(t, errors.Join(err, done[0].Err))
		sent = append(sent, done[0].Tag)
	}
	return sent
}

func eachExitSender(t *testing.T, test func(*testing.T, exitSender)) {
	t.Run("blocking", func(t *testing.T) { test(t, exitSendBlocking) })
	t.Run("posted", func(t *testing.T) { test(t, exitSendPosted) })
}

// exitAtOnce is os.Exit without the race detector's last second, in which Weft would go on sending.
func exitAtOnce() { syscall.Exit(0) }

// awaitExit reaps a child that ends by itself, with nothing closed.
func (c *child) awaitExit() {
	c.t.Helper()
	timer := time.AfterFunc(2*patience, func() { _ = c.cmd.Process.Kill() }) // it may just have exited
	defer timer.Stop()
	if err := c.cmd.Wait(); err != nil {
		c.t.Fatalf("the child failed (%v):\n%s", err, &c.output)
	}
}

// wantAllSent receives what an exitSender reported sent. The receives are directed,
// so that one for a lost message fails with the connection.
func (n *node) wantAllSent(t *testing.T, sent []uint64, size int) {
	t.Helper()
	ctx, buf := bounded(t), make([]byte, size)
	for i, tag := range sent {
		msg, err := n.Recv(ctx, n.peer, tag, buf)
		if err != nil {
			t.Fatalf("%d of the %d messages that were reported sent have arrived: %v", i, len(sent), err)
		}
		wantBytes(t, msg.Buf, faultPattern(tag, size))
	}
}

// exitAfterSending has a child exit the moment that the last of count sends has succeeded.
// Once the two are connected it calls direct, which is to let the child start.
func exitAfterSending(t *testing.T, k kind, send exitSender, count int, direct func(start func())) {
	const size = 4 << 10
	c := spawn(t, func(parent *childPipe) {
		n := parent.link(k, faultUntimed)
		parent.await()
		childTell(parent, send(t, n, count, size, patience))
		exitAtOnce()
	})
	n := c.link(k, faultBrief)
	// Whatever meets the child's socket unread or closed has its kernel reset the connection.
	ctx, hush := context.WithCancel(bounded(t))
	defer hush()
	talked := inBackground(func() (err error) {
		for ; err == nil; time.Sleep(100 * time.Microsecond) {
			err = n.Send(ctx, n.peer, faultNever, nil)
		}
		return err
	})
	direct(c.proceed)
	sent := childHear[[]uint64](c.childPipe)
	c.awaitExit()
	hush()
	_ = talked() // ended by the exit or by hush
	wantEqual(t, "sends that succeeded", len(sent), count)
	n.wantAllSent(t, sent, size)
}

func TestSentMessagesArriveThoughTheSenderExitsWithoutClose(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		eachExitSender(t, func(t *testing.T, send exitSender) { exitAfterSending(t, k, send, 200, func(start func()) { start() }) })
	})
}

// The first thing that the receiver writes on waking meets a closed socket. The sender's
// kernel then resets the connection, and drops whatever it had yet to send.
func TestSentMessagesReachAReceiverThatWasStoppedWhileTheSenderExited(t *testing.T) {
	const (
		size    = 16 << 10
		warmUp  = 1024 // messages, after which the credit exceeds the kernel's buffers
		blocked = 100 * time.Millisecond
	)
	receiver := func(parent *childPipe, k kind) {
		t, buf := parent.t, make([]byte, size)
		server := faultListen(t, k, faultBrief)
		childTell(parent, server.addr)
		n := server.accept()
		for range warmUp {
			n.peer = must(n.Recv(bounded(t), weft.AnyPeer, faultGreeting, buf))(t).From
		}
		parent.proceed()
		sent := childHear[[]uint64](parent)
		_ = n.PostSend(&weft.Op{Peer: n.peer, Flags: weft.Tagged | weft.Silent}) // it may know of the exit already
		n.wantAllSent(t, sent, size)
		parent.proceed()
	}
	sender := func(parent *childPipe, k kind, send exitSender) {
		t, buf := parent.t, make([]byte, size)
		n := faultDial(t, k, faultUntimed, childHear[weft.Address](parent))
		for range warmUp {
			check(t, n.Send(bounded(t), n.peer, faultGreeting, buf))
		}
		parent.proceed()
		parent.await()
		childTell(parent, send(t, n, 2*warmUp, size, blocked))
		exitAtOnce()
	}
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		eachExitSender(t, func(t *testing.T, send exitSender) {
			body := func(parent *childPipe) {
				if sends := childHear[bool](parent); sends {
					sender(parent, k, send)
				} else {
					receiver(parent, k)
				}
			}
			from, to := spawn(t, body), spawn(t, body)
			childTell(from.childPipe, true)
			childTell(to.childPipe, false)
			childTell(from.childPipe, childHear[weft.Address](to.childPipe))
			from.await()
			to.await()
			to.stop()
			from.proceed()
			childTell(to.childPipe, childHear[[]uint64](from.childPipe))
			from.awaitExit()
			to.resume()
			to.await()
		})
	})
}
