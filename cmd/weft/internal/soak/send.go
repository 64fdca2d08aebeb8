package soak

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/weft-fabric/weft"
)

var levels = []weft.Flags{0, 0, 0, weft.Inject, weft.TransmitComplete, weft.DeliveryComplete}

// send sends a round's messages, tells the peer how they ended, and waits for it
// to have checked them.
func (l *link) send(ctx context.Context, round uint32) error {
	s := stamp{from: l.self, to: l.peer, round: round}
	f, err := l.burst(ctx, s)
	if err != nil {
		return err
	}
	// Posted first, this receive is sure to fail with a peer that takes the closing to its grave.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.index = receipt
	wait := l.start(ctx, call{verb: weft.Recv, Op: weft.Op{Peer: l.handle, Tag: s.tag(), Flags: weft.Tagged}})
	s.index = closing
	if err = l.ep.SendOp(ctx, &weft.Op{Peer: l.handle, Tag: s.tag(), Data: f.data(), Flags: weft.Tagged | weft.RemoteData}); err != nil {
		cancel()
	}
	o := wait()
	if err = cmp.Or(err, o.err); err == nil && id(o.Data) != l.peer {
		return fmt.Errorf("%s answered instead", id(o.Data))
	}
	return err
}

func (l *link) burst(ctx context.Context, s stamp) (f fates, err error) {
	room, injectSize := l.sources[rand.N(2)], l.ep.Info().Tx.InjectSize
	var sources [][]byte
	var waits []func() outcome
	for s.index = range 1 + rand.N[uint8](maxBurst) {
		data := payload(s.tag())
		if len(data) > len(room) {
			break
		}
		n := copy(room, data)
		op := weft.Op{Buf: room[:n], Peer: l.handle, Tag: s.tag(), Flags: weft.Tagged | levels[rand.N(len(levels))]}
		if n > injectSize {
			op.Flags &^= weft.Inject
		}
		room, sources = room[n:], append(sources, op.Buf)
		waits = append(waits, l.start(ctx, call{verb: weft.Send, Op: op}.vary()))
	}
	for i, wait := range waits {
		o := wait()
		clear(sources[i]) // a send that ended too early now delivers wrong bytes
		if err = cmp.Or(err, o.err); !o.canceled {
			f.sent |= 1 << i
		} else if o.committed {
			f.maybe |= 1 << i
		}
	}
	return f, err
}
