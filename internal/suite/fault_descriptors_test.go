//go:build unix

package suite

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

// faultHoardDescriptors takes all that this process can open, but for spare.
func faultHoardDescriptors(t *testing.T, spare int) (release func()) {
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 100, Max: 100}))
	var hoard []*os.File
	for range 100 {
		if f, err := os.Open(os.DevNull); err == nil {
			hoard = append(hoard, f)
		}
	}
	shrink := func(to int) {
		for ; len(hoard) > to; hoard = hoard[1:] {
			check(t, hoard[0].Close())
		}
	}
	shrink(len(hoard) - spare)
	return func() { shrink(0) }
}

func TestFaultServerOutOfDescriptorsNeitherSpinsNorStaysStuck(t *testing.T) {
	const shortage = 500 * time.Millisecond
	faultAtOnce(t, faultKinds(t), func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) {
			childTell(parent, faultServeEcho(t, k))
			for {
				release := faultHoardDescriptors(t, childHear[int](parent))
				before := faultCPUTime(t)
				parent.proceed()
				parent.await()
				used := faultCPUTime(t) - before
				release()
				childTell(parent, used)
			}
		})
		server, ctx := childHear[weft.Address](c.childPipe), bounded(t)
		regular := k.client(t, faultUntimed, server)
		check(t, regular.echo(ctx, nil))
		// With one to spare, a caller is accepted, and its shared memory may not be.
		for spare := range 2 {
			childTell(c.childPipe, spare)
			c.await()
			late := k.client(t, faultUntimed, server)
			served := inBackground(func() error { return late.echo(ctx, nil) })
			time.Sleep(shortage)
			check(t, regular.echo(ctx, nil))
			c.proceed()
			if used := childHear[time.Duration](c.childPipe); used > shortage/5 {
				t.Errorf("%v without descriptors took %v of CPU time", shortage, used)
			}
			if err := served(); err != nil && (spare == 0 || !errors.Is(err, weft.ErrConnRefused) && !errors.Is(err, weft.ErrNotConnected)) {
				t.Fatalf("with %d descriptors to spare: %v", spare, err)
			}
			check(t, k.client(t, faultUntimed, server).echo(ctx, nil))
		}
	})
}

func TestFaultDialOutOfDescriptorsFailsAndTheNextSucceeds(t *testing.T) {
	faultAtOnce(t, faultKinds(t, weft.RDM), func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) {
			n := faultDial(t, k, faultUntimed, childHear[weft.Address](parent))
			release := faultHoardDescriptors(t, 0)
			err := n.Send(bounded(t), n.peer, 0, []byte("lost"))
			release()
			wantFailure(t, err, weft.ErrTooManyFiles, false)
			check(t, n.Send(bounded(t), n.peer, 0, []byte("sent")))
		})
		n := k.open(t, setup{})
		childTell(c.childPipe, n.Addr())
		n.expect(t, 0, []byte("sent"))
	})
}
