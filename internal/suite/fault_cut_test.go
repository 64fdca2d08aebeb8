//go:build unix

package suite

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

// The stages of a large transfer.
const (
	faultQueued  = "queued"  // the operation is posted, and nothing has been sent
	faultOffered = "offered" // the message waits for a receive
	faultMatched = "matched"
	faultMidData = "mid-data"
)

// The ways to end an operation early.
const (
	faultByContext = "context"
	faultByCancel  = "cancel"
	faultByClose   = "close"
)

const (
	// faultVictim is the tag and context of the transfer that is cut.
	faultVictim = 0
	// faultMidway is how many bytes have arrived when a transfer is in mid-data.
	faultMidway = 2 << 20
)

// A faultCut is one way to interrupt a large transfer between the test and a child.
type faultCut struct {
	kind
	stage, way string
	scattered  bool // the send's buffer is in pieces, so that shm cannot pull it
	stopped    bool // the peer stays stopped until the operation has ended
}

// faultEachCut runs try for every cut. Try reports whether it interrupted the
// transfer in time, which with a stopped peer it must do in one of a few attempts.
func faultEachCut(t *testing.T, try func(*testing.T, faultCut) bool) {
	faultEachHeavy(t, func(t *testing.T, k kind) {
		picked := faultSampler(t, k, k.scale(1, 7))
		for _, stage := range []string{faultQueued, faultOffered, faultMatched, faultMidData} {
			for _, way := range []string{faultByContext, faultByCancel, faultByClose} {
				for _, layout := range []string{"contiguous", "scattered"} {
					for _, peer := range []string{"running", "stopped"} {
						if !picked() {
							continue
						}
						cut := faultCut{k, stage, way, layout == "scattered", peer == "stopped"}
						t.Run(strings.Join([]string{stage, way, layout, peer}, ","), func(t *testing.T) {
							for range 50 {
								if try(t, cut) || !cut.stopped || t.Failed() {
									return
								}
							}
							t.Fatal("the transfer was over too soon every time")
						})
					}
				}
			}
		}
	})
}

func (cut faultCut) matched() bool { return cut.stage == faultMatched || cut.stage == faultMidData }
func (cut faultCut) pulled() bool  { return cut.path == "shm" && !cut.scattered }

// size returns the victim's length. Once matched, it must outlast what the
// sockets can hold and what a receiver pulls between looks at its context.
func (cut faultCut) size() int {
	switch {
	case !cut.matched():
		return 1 << 20
	case cut.pulled():
		return 40 << 20
	}
	return 16 << 20
}

func (cut faultCut) setup() setup {
	if cut.stopped {
		return setup{config: weft.Config{Linger: 10 * time.Millisecond}}
	}
	return setup{}
}

func (cut faultCut) sendOp(n *node, buf []byte) *weft.Op {
	op := &weft.Op{Buf: buf, Peer: n.peer, Tag: faultVictim, Context: faultVictim, Flags: weft.Tagged}
	if cut.scattered {
		op.Buf, op.Bufs = nil, faultScatter(buf)
	}
	return op
}

// interrupt ends the victim, which is call unless it was posted. The child is
// stopped on entry, and is resumed first if it is to be running.
// The error is that of Cancel or Close.
func (cut faultCut) interrupt(c *child, n *node, call *faultCall) error {
	if !cut.stopped {
		c.resume()
	}
	switch cut.way {
	case faultByCancel:
		return n.Cancel(faultVictim)
	case faultByClose:
		return n.Close()
	}
	call.cancel()
	return nil
}

// checkCanceled checks the errors of interrupt and of the victim.
func (cut faultCut) checkCanceled(t *testing.T, interruptErr, err error) {
	t.Helper()
	switch {
	case cut.way == faultByCancel && err == nil:
		wantError(t, interruptErr, weft.ErrNoEntry)
	case cut.way != faultByClose || !cut.stopped || !errors.Is(interruptErr, weft.ErrIO):
		check(t, interruptErr)
	}
	if err != nil {
		if wantError(t, err, weft.ErrCanceled); cut.way == faultByContext {
			wantError(t, err, context.Canceled)
		}
	}
}

// faultScribble overwrites b, as its owner may once an operation has ended.
func faultScribble(b []byte) {
	b[0] = faultInk
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
}

const faultInk = 0xA5

func faultScribbled(b []byte) bool { return bytes.Count(b, []byte{faultInk}) == len(b) }

// faultArrived reports whether a receive has got as far as the offset in buf,
// which was zeroed. Only a test may look at a buffer that Weft owns.
//
//go:norace
//go:noinline
func faultArrived(buf []byte, offset int) bool {
	return buf[offset]|buf[offset+1]|buf[offset+2] != 0
}
