package suite

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

func TestDrainAnswersOrRefusesEveryRequest(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		// The small budget keeps some senders waiting for credit.
		s, c := k.pair(t, setup{info: weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: 64 << 10}}}, setup{})
		ctx := bounded(t)
		var sent, answered atomic.Int64
		serving := inBackground(func() error {
			for buf := make([]byte, large); ; answered.Add(1) {
				msg, err := s.RecvOp(ctx, &weft.Op{Buf: buf, Ignore: 255, Flags: weft.Tagged})
				if err == nil {
					err = s.Send(ctx, msg.From, msg.Tag, nil)
				}
				if err != nil {
					return err
				}
			}
		})
		draining := inBackground(func() error {
			for answered.Load() < 300 && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			return s.Drain(ctx)
		})
		inParallel(t, 60, func(i int) error {
			for request := make([]byte, []int{8, 3000, large}[i%3]); ; {
				err := c.Send(ctx, c.peer, uint64(i), request)
				if refusal, ok := errors.AsType[*weft.Error](err); ok && refusal.Code == weft.ErrShutdown && !refusal.Committed {
					return nil
				} else if sent.Add(1); err == nil {
					_, err = c.Recv(ctx, c.peer, uint64(i), nil)
				}
				if err != nil {
					return err
				}
			}
		})
		check(t, draining())
		wantError(t, serving(), weft.ErrShutdown)
		wantEqual(t, "answers", answered.Load(), sent.Load())
		check(t, s.Shutdown(ctx))
	})
}

func TestDrainedEndpointKeepsWhatHasComeAndTakesNoCallers(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, c := k.connected(t)
		check(t, c.Send(bounded(t), c.peer, 1, []byte("last")))
		s.recv(t, weft.Op{Tag: faultNever, Flags: weft.Tagged})
		check(t, s.Drain(bounded(t)))
		check(t, s.Drain(bounded(t)))
		wantError(t, s.reap(t, 1)[0].Err, weft.ErrShutdown)
		check(t, s.Send(bounded(t), s.expect(t, 1, []byte("last")).From, 1, nil))
		c.expect(t, 1, nil)
		for range 2 {
			s.recv(t, weft.Op{Tag: 1, Flags: weft.Tagged})
			wantError(t, s.reap(t, 1)[0].Err, weft.ErrShutdown)
		}
		late := k.open(t, setup{})
		wantFailure(t, late.Send(bounded(t), late.meet(t, s), 1, nil), weft.ErrConnRefused, false)

		// One that it dials itself is told from the start.
		check(t, s.Send(bounded(t), s.meet(t, late), 1, nil))
		wantFailure(t, late.Send(bounded(t), late.expect(t, 1, nil).From, 1, nil), weft.ErrNotSupported, false)
	})
}

func TestDrainEndsWithItsContext(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		s, c := k.connected(t)
		thaw := k.freeze(t, c)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		wantError(t, s.Drain(ctx), context.DeadlineExceeded)
		thaw()
		check(t, s.Drain(bounded(t)))
	})
}
