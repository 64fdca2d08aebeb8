package simulation

import (
	"errors"
	"math"

	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/errno"
)

func (s *schedule) cancel(e *endpoint) {
	if n := len(e.pending); n > 0 && e.phase < closing {
		// The latest are the likeliest to be in mid-transfer.
		s.abort(oneOf(s, e.pending[n-1], oneOf(s, e.pending...)))
	}
}

// interrupt starts a long transfer, and cancels one end of it a few hops later.
func (s *schedule) interrupt(e *endpoint) {
	to := s.peerOf(e).holder
	if e.phase >= closing || to.phase >= closing || to.process.Stopped() {
		return
	}
	send := s.newSend(e, to.seat, s.largest-s.Rand.IntN(s.largest/2), 0)
	s.post(send, e.PostSend)
	if s.chance(50) {
		s.Sleep(s.upTo(4 * s.Net.Delay))
	}
	if to.phase >= closing {
		return
	}
	receive := s.newOp(receiving, to, to.seat.partner, send.Flags&engine.Tagged)
	receive.Tag = send.Tag
	s.postReceive(s.withRoom(receive))
	s.Sleep(s.upTo(oneOf(s, 0, s.Net.Delay, 5*s.Net.Delay)))
	if o := oneOf(s, send, send, receive); !o.ended && o.e.phase < closing {
		s.abort(o)
		s.reap(o.e.process, math.MaxInt)
	}
}

func (s *schedule) abort(o *op) {
	if s.note("cancel %v", o); o.blocking {
		o.canceled = true
		o.interrupt()
	} else if err := o.e.Cancel(o.Context); err == nil {
		o.canceled = true
		o.checkNotPassedOver()
	} else if !errors.Is(err, errno.NoEntry) {
		must(err)
	}
}
