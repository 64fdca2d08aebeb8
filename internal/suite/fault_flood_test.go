//go:build unix

package suite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

const (
	faultBudget = 64 << 20 // the default
	// faultShifts is how many different payloads of one size a flood has.
	faultShifts = 1021
	// faultQuiet is how long a sender gets nowhere before it calls itself held up.
	faultQuiet = 100 * time.Millisecond
)

// faultBudgeted returns the setup of a node with the given budget.
func faultBudgeted(budget int) (s setup) {
	if budget != faultBudget {
		s.info.Rx.TotalBufferedRecv = budget
	}
	return s
}

func TestFaultGibibyteWithNoReceiveStaysWithinBudget(t *testing.T) {
	faultEachHeavy(t, func(t *testing.T, k kind) {
		budget := k.scale(faultBudget, 8<<20)
		faultMixedFlood(k, k.scale(1<<30, 2*budget), 1, 1).run(t, k, budget, budget)
	})
}

func TestFaultTenMillionEmptyMessagesStayWithinBudget(t *testing.T) {
	faultEachHeavy(t, func(t *testing.T, k kind) {
		f, budget := &faultFlood{processes: 1, each: 1, count: 10_000_000, sizes: []int{0}}, faultBudget
		// Both endpoint types count credit alike.
		if faultReduced() || k.repeats || k.typ == weft.MSG {
			f.count, budget = faultScale(100_000, 10_000), 4<<20
		}
		f.run(t, k, budget, budget)
	})
}

func TestFaultTwoHundredSendersShareOneBudget(t *testing.T) {
	faultEachHeavy(t, func(t *testing.T, k kind) {
		budget := k.scale(faultBudget, 8<<20)
		faultMixedFlood(k, k.scale(1<<30, 2*budget), faultScale(4, 2), faultScale(50, 20)).run(t, k, budget, budget)
	}, weft.RDM)
}

func TestFaultSmallBudgetSlowsSendersAndDropsNothing(t *testing.T) {
	// Posted receives and connections take memory too, which shows at this scale.
	const overhead = 512 << 10
	for _, budget := range []int{64 << 10, 2 << 20}[:faultScale(2, 1)] {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			faultEachHeavy(t, func(t *testing.T, k kind) {
				senders := 1
				if k.typ == weft.RDM {
					senders = 8 // whose reserves alone exceed the smaller budget
				}
				faultMixedFlood(k, faultScale(32<<20, 8<<20), 1, senders).run(t, k, budget, budget+overhead)
			})
		})
	}
}

// A faultFlood is traffic from child processes to one receiver, who posts
// nothing until all senders are held up. A tag is a sender's number and a serial.
type faultFlood struct {
	processes, each int   // each process has that many senders
	count           int   // messages from each sender
	sizes           []int // which they take in turn
	pattern         []byte
}

// faultMixedFlood returns a flood of at least total bytes, none of which need a receive.
func faultMixedFlood(k kind, total, processes, each int) *faultFlood {
	eager := k.eager
	f := &faultFlood{processes: processes, each: each, sizes: []int{eager, 0, eager - 1, 64, 65, eager/2 + 1, 1000, 8<<10 + 1, eager}}
	for sum := 0; sum*processes*each < total; f.count++ {
		sum += f.sizes[f.count%len(f.sizes)]
	}
	return f
}

func (f *faultFlood) message(tag uint64) []byte {
	return f.pattern[tag%faultShifts:][:f.sizes[int(uint32(tag))%len(f.sizes)]]
}

// run checks that the receiver's heap grows by at most limit, and that all arrives in order.
func (f *faultFlood) run(t *testing.T, k kind, budget, limit int) {
	largest := slices.Max(f.sizes)
	f.pattern = faultPattern(1, largest+faultShifts)
	children := make([]*child, f.processes)
	for i := range children {
		children[i] = spawn(t, func(parent *childPipe) { f.runSenders(parent, k) })
	}
	n := k.open(t, faultBudgeted(budget))
	for _, c := range children {
		for range f.each {
			c.connect(k, n)
		}
	}
	buffers := make([][]byte, min(512, faultScale(8<<20, 2<<20)/max(largest, 1)))
	for i := range buffers {
		buffers[i] = make([]byte, largest)
	}
	base := faultLiveHeap()
	checkHeap := func() {
		if grown := faultLiveHeap() - base; grown > limit+k.scratch {
			t.Fatalf("the heap has grown by %d bytes, with a budget of %d", grown, budget)
		}
	}
	for i, c := range children {
		childTell(c.childPipe, i*f.each)
	}
	for _, c := range children {
		c.await()
	}
	if budget >= 4<<20 {
		eventually(t, "the budget is put to use", func() bool { return faultLiveHeap()-base > budget/4 })
	}
	if checkHeap(); k.typ == weft.RDM {
		faultServesNewcomer(t, k, n)
	}
	next, total := make([]uint32, f.processes*f.each), f.processes*f.each*f.count
	parts := faultScale(4, 2) + total/2_000_000 // each has its own patience
	for part := range parts {
		f.receive(t, n, buffers, next, total*(part+1)/parts-total*part/parts)
		checkHeap()
	}
	runtime.KeepAlive(buffers)
	for _, c := range children {
		c.await()
		c.kill()
	}
}

// receive takes count messages. Next holds the serial that is due from each sender.
func (f *faultFlood) receive(t *testing.T, n *node, buffers [][]byte, next []uint32, count int) {
	ctx := bounded(t)
	reaped, ordered := make([]weft.Completion, len(buffers)), make([]weft.Completion, len(buffers))
	for ; count > 0; count -= len(buffers) {
		batch := min(count, len(buffers))
		for i, buf := range buffers[:batch] {
			if err := n.PostRecv(&weft.Op{Buf: buf, Ignore: ^uint64(0), Context: uint64(i), Flags: weft.Tagged}); err != nil {
				t.Fatal(err)
			}
		}
		for left := batch; left > 0; {
			got, err := n.cq.Wait(ctx, reaped)
			if err != nil {
				t.Fatalf("with the serials at %v: %v", next, err)
			}
			for _, c := range reaped[:got] {
				ordered[c.Context] = c
			}
			left -= got
		}
		for _, c := range ordered[:batch] {
			sender, serial := c.Tag>>32, uint32(c.Tag)
			if c.Err != nil || serial != next[sender] || !bytes.Equal(c.Buf, f.message(c.Tag)) {
				t.Fatalf("message %d of sender %d is wrong: serial %d, %d bytes, error %v", next[sender], sender, serial, c.Len, c.Err)
			}
			next[sender]++
		}
	}
}

// runSenders tells the parent when all senders are held up, and again when they are done.
func (f *faultFlood) runSenders(parent *childPipe, k kind) {
	var s setup
	if slices.Max(f.sizes) > 0 {
		s.info.Tx.Size = f.count // so that every byte is posted before the first receive
	}
	nodes := make([]*node, f.each)
	for i := range nodes {
		nodes[i] = parent.link(k, s)
	}
	first := childHear[int](parent)
	var heldUp, done sync.WaitGroup
	heldUp.Add(len(nodes))
	for i, n := range nodes {
		done.Go(func() {
			report := sync.OnceFunc(heldUp.Done)
			defer report()
			if err := f.send(n, uint64(first+i), report); err != nil {
				parent.t.Errorf("sender %d: %v", first+i, err)
			}
		})
	}
	heldUp.Wait()
	parent.proceed()
	done.Wait()
	parent.proceed()
}

func (f *faultFlood) send(n *node, sender uint64, heldUp func()) error {
	reaped := make([]weft.Completion, 256)
	wait := faultQuiet
	for posted, ended := 0, 0; ended < f.count; {
		for room, _ := n.Room(); room > 0 && posted < f.count; room, posted = room-1, posted+1 {
			tag := sender<<32 | uint64(posted)
			if err := n.PostSend(&weft.Op{Buf: f.message(tag), Peer: n.peer, Tag: tag, Flags: weft.Tagged}); err != nil {
				return err
			}
		}
		ctx, cancel := context.WithTimeout(context.Background(), wait)
		got, err := n.cq.Wait(ctx, reaped)
		if cancel(); errors.Is(err, weft.ErrTimedOut) && wait == faultQuiet {
			wait = patience
			heldUp()
		} else if err != nil {
			return fmt.Errorf("after %d sends: %w", ended, err)
		}
		for _, c := range reaped[:got] {
			if c.Err != nil {
				return c.Err
			}
		}
		ended += got
	}
	return nil
}
