package soak

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
)

// lookAgain is the pause between looks for a new peer.
const lookAgain = 2 * time.Millisecond

// A link is what a member initiates toward one seat, with each incarnation in turn.
type link struct {
	*member
	seat   int
	handle weft.Peer

	// Of each of these, the second is memory that the peer can map.
	sources [2][]byte // for messages
	offered [2][]byte // for the region that the peer uses

	peer id
	model
}

func newLink(m *member, seat int, handle weft.Peer) (*link, error) {
	const size = regionSize + maxSize
	mappable, err := weft.Alloc(size)
	if err != nil {
		return nil, err
	}
	l := &link{member: m, seat: seat, handle: handle, model: newModel()}
	for i, b := range [][]byte{resident(size), mappable.Bytes()} {
		l.offered[i], l.sources[i] = b[:regionSize], b[regionSize:]
	}
	return l, nil
}

func (l *link) current() id { return l.order.Load().IDs[l.seat] }

// run stays with a peer until an operation fails. If the peer is alive then, the
// supervisor ends the soak.
func (l *link) run(ctx context.Context) {
	for ctx.Err() == nil {
		l.peer = l.current()
		if err := l.work(ctx); ctx.Err() == nil {
			l.fault(Failed, l.peer, err.Error())
		}
		for l.current() == l.peer && ctx.Err() == nil {
			time.Sleep(lookAgain)
		}
	}
}

// key returns that of the region which one incarnation keeps for another.
func (l *link) key(owner, user id) uint64 {
	return l.order.Load().Secret ^ stamp{from: user, to: owner}.tag()
}

func (l *link) work(ctx context.Context) error {
	offered := l.offered[l.peer/Members%2]
	initialize(offered)
	region, err := l.ep.Domain().Register(offered, weft.RemoteRead|weft.RemoteWrite, &weft.RegionOptions{Key: l.key(l.self, l.peer), HasKey: true})
	if err != nil {
		return err
	}
	defer func() { _ = region.Close() }()
	l.reset(l.key(l.peer, l.self))
	err = l.greet(ctx)
	for round, answered := uint32(0), 0; err == nil; round++ {
		o := l.order.Load()
		if err = l.makeRound(ctx, round); err == nil && o.Serial != answered && o.IDs[l.seat] == l.peer {
			answered = o.Serial
			l.report(report{Peer: l.peer, Answers: o.Serial})
		}
	}
	return err
}

// greet waits until the peer has registered our region. One try may yet be lost
// with a connection to its predecessor, or with a dial made while nobody was there.
func (l *link) greet(ctx context.Context) error {
	for excused := l.peer >= Members; ; time.Sleep(lookAgain) {
		err := l.ep.Read(ctx, l.handle, l.remote, 0, l.scratch[:1])
		switch {
		case err == nil || l.current() != l.peer:
			return err
		case errors.Is(err, weft.ErrNoKey):
		case excused:
			excused = false
		default:
			return err
		}
	}
}

func (l *link) makeRound(ctx context.Context, round uint32) error {
	var wg sync.WaitGroup
	var copyErr, addErr error
	wg.Go(func() { copyErr = l.writeAndRead(ctx) })
	wg.Go(func() { addErr = l.add(ctx) })
	err := l.send(ctx, round)
	wg.Wait()
	return cmp.Or(err, copyErr, addErr)
}
