//go:build unix

package suite

import (
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft"
)

func TestFaultWaitAfterTrafficUsesNoCPU(t *testing.T) {
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		var wg sync.WaitGroup
		for _, wait := range faultWaits {
			wg.Go(func() { t.Run(wait.name, func(t *testing.T) { faultWaitIdly(t, k, wait) }) })
		}
		wg.Wait()
	})
}

// faultWaitIdly has a child wait amid all that might keep it awake: sends that
// lack a receive or credit, and on RDM a peer that has left.
func faultWaitIdly(t *testing.T, k kind, wait faultWait) {
	const idle = 5 * time.Second
	bulk := make([]byte, 1<<20)
	c := spawn(t, func(parent *childPipe) {
		n := parent.link(k, setup{})
		must(n.Recv(bounded(t), n.peer, 0, bulk))(t)
		check(t, n.SendOp(bounded(t), &weft.Op{Bufs: faultScatter(bulk), Peer: n.peer, Flags: weft.Tagged}))
		if faultPingPong(t, n, wait, false, 100, func() {}); k.typ == weft.RDM {
			other := faultDial(t, k, setup{}, n.Addr())
			check(t, other.Send(bounded(t), other.peer, faultGreeting, nil))
			check(t, other.Close())
		}
		for range 300 {
			n.send(t, weft.Op{Buf: bulk, Flags: weft.Silent})
		}
		before := faultCPUTime(t)
		parent.proceed()
		check(t, wait.receive(bounded(t), n, faultLast))
		childTell(parent, faultCPUTime(t)-before)
	})
	n := c.link(k, faultBudgeted(64<<10))
	check(t, n.Send(bounded(t), n.peer, 0, bulk))
	must(n.Recv(bounded(t), n.peer, 0, bulk))(t)
	faultPingPong(t, n, wait, true, 100, func() {})
	c.await()
	time.Sleep(idle)
	check(t, n.Send(bounded(t), n.peer, faultLast, nil))
	if used := childHear[time.Duration](c.childPipe); used >= idle/100 {
		t.Errorf("a wait of %v took %v of CPU time", idle, used)
	}
}

func faultCPUTime(t *testing.T) time.Duration {
	var usage unix.Rusage
	check(t, unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
