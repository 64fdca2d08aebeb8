//go:build !portable

package devicetest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/rdma/model"
)

// stream keeps writes to a region under way until one fails or ctx ends.
func stream(ctx context.Context, a *node, at weft.RemoteRegion) (wait func() error) {
	blocks := slices.Repeat([]weft.Block{{Buf: noise(at.Len), Region: at}}, 8)
	done := make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			err = a.WriteBlocks(ctx, a.peer, blocks)
		}
		done <- err
	}()
	eventually(a.t, "the device is at work", func() bool { return a.Stats().DeviceBytes > 0 })
	return func() error { return <-done }
}

func TestRegionClosesUnderAStream(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *node) {
		mem := make([]byte, 20<<10)
		r := b.register(mem, readWrite)
		wait := stream(bounded(t), a, r.Remote())
		check(t, r.Close())
		clear(mem)
		wantError(t, wait(), weft.ErrNoKey)
		wantIntact(a, b)
		wantBytes(t, mem, make([]byte, len(mem)))
	})
}

func TestCounterIsBoundUnderAStream(t *testing.T) {
	a, b := pair(t, setup{}, setup{})
	c := closing(t, must(b.Domain().NewCounter())(t))
	r := b.register(make([]byte, 20<<10), readWrite)
	ctx, cancel := context.WithCancel(bounded(t))
	wait := stream(ctx, a, r.Remote())
	check(t, r.BindCounter(c))
	check(t, c.Wait(ctx, 10))
	cancel()
	wantError(t, wait(), weft.ErrCanceled)
	wantIntact(a, b)
}

func TestModelSilentPeerDoesNotKeepTheKeyOfACountedRegion(t *testing.T) {
	failures := map[time.Duration]uint64{50 * time.Millisecond: 0}
	if !testing.Short() {
		failures[time.Hour] = 1 // the engine gives the peer ten seconds
	}
	for silence, want := range failures {
		t.Run(silence.String(), func(t *testing.T) {
			a, b := pair(t, setup{}, setup{})
			c := closing(t, must(b.Domain().NewCounter())(t))
			r := b.register(make([]byte, 20<<10), readWrite)
			eventually(t, "the device has written", func() bool {
				check(t, a.Write(bounded(t), a.peer, r.Remote(), 0, noise(20<<10)))
				return a.Stats().DeviceBytes > 0
			})
			a.device.Stall(true)
			defer a.device.Stall(false)
			defer time.AfterFunc(silence, func() { a.device.Stall(false) }).Stop()
			check(t, r.BindCounter(c))
			wantEqual(t, "connections that have failed", b.Stats().Failures, want)
		})
	}
}

func TestEndpointAndRegionCloseTogetherUnderAStream(t *testing.T) {
	for i := range 10 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			a, b := pair(t, setup{}, setup{})
			mem := make([]byte, 20<<10)
			r := b.register(mem, readWrite)
			wait := stream(bounded(t), a, r.Remote())
			var wg sync.WaitGroup
			wg.Go(func() {
				if i%2 == 0 {
					wantEqual(t, "shutdown", b.Shutdown(bounded(t)), nil)
				}
				wantEqual(t, "close", b.Close(), nil)
			})
			time.Sleep(time.Duration(i) * 20 * time.Microsecond)
			check(t, r.Close())
			clear(mem)
			wg.Wait()
			if err := wait(); !errors.Is(err, weft.ErrNoKey) && !errors.Is(err, weft.ErrConnRefused) {
				wantError(t, err, weft.ErrShutdown)
			}
			wantEqual(t, "failures at the target", b.Stats().Failures, 0)
			wantBytes(t, mem, make([]byte, len(mem)))
		})
	}
}

func TestCanceledOfferIsNotDelivered(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *node) {
		a.send(noise(long), 1)
		eventually(t, "it is on offer", func() bool { return b.Stats().Unexpected == 1 })
		check(t, a.Cancel(1))
		wantError(t, a.next().Err, weft.ErrCanceled)
		wantEqual(t, "messages that wait", b.Stats().Unexpected, 0)
		wantIntact(a, b)
	})
}

func TestModelSilentReceiverDoesNotKeepACanceledSend(t *testing.T) {
	ways := map[string]func(*node){"close": func(a *node) { _ = a.Close() }} // nothing is confirmed
	if !testing.Short() {
		ways["cancel"] = func(a *node) { check(a.t, a.Cancel(1)) } // the engine gives the receiver ten seconds
	}
	for name, cancel := range ways {
		t.Run(name, func(t *testing.T) {
			a, b := pair(t, setup{config: weft.Config{Linger: -1}}, setup{})
			a.send(noise(long), 1)
			eventually(t, "it is on offer", func() bool { return b.Stats().Unexpected == 1 })
			pinned := a.device.Counts().Locked
			b.device.Stall(true)
			defer b.device.Stall(false)
			cancel(a)
			wantError(t, a.next().Err, weft.ErrCanceled)
			wantEqual(t, "it is unpinned", a.device.Counts().Locked <= pinned-long, true)
		})
	}
}

// The race detector sees a device that touches a buffer after its operation has ended.
func TestModelCancelWaitsForTheDevice(t *testing.T) {
	const size = 5 << 20 // more than one piece
	starts := map[string]start{
		"send": func(a, b *node, buf []byte) (*node, *node) {
			a.send(buf, 1)
			eventually(a.t, "it is on offer", func() bool { return b.Stats().Unexpected == 1 })
			b.hold()
			b.recv(make([]byte, size), 1)
			return a, b
		},
		"receive": func(a, b *node, buf []byte) (*node, *node) {
			a.send(noise(size), 1)
			eventually(a.t, "it is on offer", func() bool { return b.Stats().Unexpected == 1 })
			b.hold()
			ctx, cancel := context.WithTimeout(bounded(a.t), 5*time.Millisecond)
			defer cancel()
			if _, err := b.Recv(ctx, b.peer, 1, buf); b.Stats().Unexpected == 1 {
				must(b.Recv(bounded(a.t), b.peer, 1, buf))(a.t) // the time was up before the call
			} else if err != nil {
				wantError(a.t, err, context.DeadlineExceeded)
			}
			return nil, a
		},
		"write": access((*weft.Endpoint).PostWrite),
		"read":  access((*weft.Endpoint).PostRead),
	}
	for name, start := range starts {
		t.Run(name, func(t *testing.T) {
			a, b := pair(t, setup{}, setup{})
			buf := noise(size)
			canceler, other := start(a, b, buf)
			if canceler != nil && canceler.Cancel(1) == nil {
				wantError(t, canceler.next().Err, weft.ErrCanceled)
			} else if canceler != nil {
				check(t, canceler.next().Err)
			}
			if clear(buf); other != nil {
				if c := other.next(); c.Err != nil {
					wantError(t, c.Err, weft.ErrConnAborted)
				} else if other == b {
					wantBytes(t, c.Buf, noise(size))
				}
			}
			wantIntact(a, b)
			wantBytes(t, buf, make([]byte, size))
		})
	}
}

// A start leaves an operation on buf under way on a stalled device. It returns who is to
// cancel context 1, and who else has an operation that will end.
type start func(a, b *node, buf []byte) (canceler, other *node)

func access(post func(*weft.Endpoint, *weft.Op, ...weft.RemoteRegion) error) start {
	return func(a, b *node, buf []byte) (*node, *node) {
		at := b.register(noise(len(buf)), readWrite).Remote()
		check(a.t, a.Read(bounded(a.t), a.peer, at, 0, make([]byte, 1)))
		a.hold()
		check(a.t, post(a.Endpoint, &weft.Op{Peer: a.peer, Buf: buf, Context: 1}, at))
		return a, nil
	}
}

func TestCancelsAtAnyMomentFailNothingElse(t *testing.T) {
	a, b := pair(t, setup{}, setup{})
	const size = 3 * eager
	data, random := noise(size), rand.New(rand.NewPCG(3, 4))
	source, sink := b.register(data, weft.RemoteRead).Remote(), b.register(make([]byte, size), readWrite)
	for tag := uint64(1); tag < 100; tag++ {
		buf, kept, target := slices.Clone(data), make([]byte, size), sink.Remote()
		if tag%2 == 0 {
			target.Key++ // so that it is canceled also while its place is asked for
		}
		check(t, a.PostRead(&weft.Op{Peer: a.peer, Buf: kept}, source))
		op := &weft.Op{Peer: a.peer, Buf: buf, Context: tag}
		switch tag % 3 {
		case 0:
			b.recv(make([]byte, size), tag)
			a.send(buf, tag)
		case 1:
			check(t, a.PostRead(op, source))
		default:
			check(t, a.PostWrite(op, target))
		}
		for range random.IntN(40) {
			runtime.Gosched()
		}
		_ = a.Cancel(tag) // it may have ended
		for range 2 {
			if c := a.next(); c.Context == tag {
				clear(buf)
			} else {
				check(t, c.Err)
			}
		}
		if wantBytes(t, kept, data); tag%3 == 0 {
			_ = b.Cancel(tag) // likewise
			if c := b.next(); c.Err == nil {
				wantBytes(t, c.Buf, data)
			}
		}
		pass(a, b, 0)
		wantBytes(t, buf, make([]byte, size))
	}
	wantIntact(a, b)
}

func TestModelFailedCallEndsOperationsAndLeavesNothing(t *testing.T) {
	for _, call := range []string{"Register", "PostSend", "PostRecv"} {
		for nth := range 6 {
			t.Run(fmt.Sprint(call, nth), func(t *testing.T) {
				s := setup{config: weft.Config{PeerTimeout: time.Second}}
				a, b := pair(t, s, s)
				at, left := b.register(noise(long), readWrite).Remote(), nth
				a.device.Inject(func(name string) error {
					if name == call {
						if left--; left == -1 {
							return syscall.EIO
						}
					}
					return nil
				})
				for range 4 {
					buf := make([]byte, long)
					if err := a.Read(bounded(t), a.peer, at, 0, buf); err == nil {
						wantBytes(t, buf, noise(long))
					} else if call == "Register" || errors.Is(err, context.DeadlineExceeded) {
						t.Fatal(err)
					}
					_ = a.Send(bounded(t), a.peer, 9, noise(eager)) // it has only to end
				}
				a.device.Inject(nil)
				eventually(t, "the peer is reached again", func() bool { return a.Write(bounded(t), a.peer, at, 0, noise(8)) == nil })
			})
		}
	}
}

func TestModelDeadPeerEndsTransfers(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *node) {
		a.send(noise(long), 1)
		wait := stream(bounded(t), a, b.register(make([]byte, eager), readWrite).Remote())
		b.device.Kill()
		if err, sendErr := wait(), a.next().Err; err == nil || sendErr == nil || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the write ended with %v, and the send with %v", err, sendErr)
		}
	})
}

func TestModelPortThatGoesDownFailsWhatWaitsAndSaysSo(t *testing.T) {
	a, b := pair(t, setup{device: twoDevices, config: weft.Config{Rails: []string{"model0"}}}, setup{device: twoDevices})
	a.device.Device(1).SetPort(model.Down)
	wantIntact(a, b)
	a.send(noise(long), 1)
	a.device.Device(0).SetPort(model.Down)
	if err := a.next().Err; err == nil || !strings.Contains(err.Error(), "port 1 of model0 is down") {
		t.Errorf("the send has ended with %v", err)
	}
	a.device.Device(0).SetPort(model.Up)
	pass(a, b, long)
}
