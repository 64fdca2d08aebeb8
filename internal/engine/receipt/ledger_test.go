package receipt

import (
	"errors"
	"slices"
	"testing"

	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// A rig is a ledger with its connection, over a volatile link that takes all that is written.
type rig struct {
	transport.Conn
	Ledger
	own       link.Link
	written   []wire.Kind // the frames without payload
	succeeded []uint64
	scheduled bool
}

func (*rig) Traits() transport.Traits { return transport.Traits{Volatile: true} }
func (r *rig) Succeed(s *Send)        { r.succeeded = append(r.succeeded, s.Context) }
func (r *rig) Schedule()              { r.scheduled = true }

func (r *rig) Write(head, _ []byte) int {
	for b := head; len(b) > 0; {
		var f wire.Frame
		n, _ := wire.Parse(&f, b)
		if b = b[n+f.Size:]; f.Kind != wire.Message {
			r.written = append(r.written, f.Kind)
		}
	}
	return len(head)
}

func newRig(t *testing.T) *rig {
	r, w := new(rig), &progress.Worker{Loop: expect.Value(loop.New(nil))(t)}
	t.Cleanup(w.Loop.Close)
	r.own.Attach(r)
	r.Init(r, &r.own, w, new(progress.Task))
	return r
}

// send returns where the message ends.
func (r *rig) send(context uint64, flags request.Flags) uint64 {
	r.own.Queue(0, 0, 0, []byte("payload"))
	r.Follow(r.own.End(), request.Send|flags, context, 0, 0)
	return r.own.End()
}

func (r *rig) serve() {
	if r.AppendDue(); r.own.Queued() > 0 {
		r.own.Flush(false)
	}
	r.Wrote()
	r.AskLink()
}

func TestOnePingServesAWriteAndSendsEndAsFarAsThePeerHasRead(t *testing.T) {
	r := newRig(t)
	first, _, last := r.send(1, 0), r.send(2, request.Inject), r.send(3, 0)
	if r.serve(); !slices.Equal(r.written, []wire.Kind{wire.Ping}) || !slices.Equal(r.succeeded, []uint64{2}) {
		t.Fatalf("once written: frames %v, and sends %v", r.written, r.succeeded)
	}
	if expect.OK(t, r.Ponged(last-1)); !slices.Equal(r.succeeded, []uint64{2, 1}) || !r.Has(first) || !r.IsUnconfirmed() {
		t.Fatalf("with one byte unread: sends %v", r.succeeded)
	}
	if err := r.Ponged(r.own.Written + 1); !errors.Is(err, errno.Protocol) {
		t.Errorf("a receipt for too much: %v", err)
	}
	var failed []uint64
	if r.Fail(func(s *Send) { failed = append(failed, s.Context) }); !slices.Equal(failed, []uint64{3}) || r.IsUnconfirmed() {
		t.Errorf("left to fail: %v", failed)
	}
}

// A keeper has so many of the last bytes at risk, and does not tell when they are safe.
type keeper struct {
	transport.Conn
	atRisk int
}

func (k *keeper) AtRisk() (int, bool) { return k.atRisk, false }

func TestALinkThatVouchesSavesThePing(t *testing.T) {
	r, k := newRig(t), new(keeper)
	r.own.Keeper = k
	r.send(1, 0)
	if r.serve(); len(r.written) > 0 || !slices.Equal(r.succeeded, []uint64{1}) || r.NeedsReport(request.Send) {
		t.Fatalf("with nothing at risk: frames %v, and sends %v", r.written, r.succeeded)
	}
	k.atRisk = 1 << 10
	r.send(2, 0)
	r.serve()
	if r.serve(); !slices.Equal(r.written, []wire.Kind{wire.Ping}) || len(r.succeeded) > 1 || !r.NeedsReport(request.Send) || !r.recheck.Running() {
		t.Fatalf("with all at risk: frames %v, and sends %v", r.written, r.succeeded)
	}
	k.atRisk = 0
	if r.serve(); !slices.Equal(r.succeeded, []uint64{1, 2}) {
		t.Errorf("once that is safe, though the peer is silent: sends %v", r.succeeded)
	}
}

func TestAPingIsAnsweredOnceAndAtOnceIfNobodyPolls(t *testing.T) {
	r := newRig(t)
	expect.OK(t, r.Pinged(0, 1))
	r.serve()
	if r.serve(); !r.scheduled || !slices.Equal(r.written, []wire.Kind{wire.Pong}) {
		t.Errorf("scheduled: %t; frames %v", r.scheduled, r.written)
	}
}
