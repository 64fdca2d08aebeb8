package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/buffers"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
	"github.com/weft-fabric/weft/cuda"
)

// listenAfter is when a case that is not over starts to listen for the other
// side's verdict. Listening from the start would take a core from the case.
const listenAfter = 20 * time.Millisecond

var (
	errTimedOut  = errors.New("timed out")
	errOtherSide = errors.New("the other side has failed")
)

// A role is a side's part in every case: the client initiates, and the server is the target.
type role string

const initiator, target, both role = "initiator", "target", "both"

// A session is what one side keeps from case to case.
type session struct {
	conn  control.Conn
	role  role
	route func(announced weft.Address) (weft.Address, error) // from the client to the server's links

	provider string
	serial   int
	links    map[linkKind]*control.Link
	slabs    map[slabKind]buffers.Buffer
	store    buffers.Store
}

func newSession(conn control.Conn, r role) *session {
	return &session{conn: conn, role: r, provider: conn.Endpoint.Info().Provider, links: map[linkKind]*control.Link{}, slabs: map[slabKind]buffers.Buffer{}}
}

func (s *session) closeLinks() {
	for _, l := range s.links {
		l.Close()
	}
	clear(s.links)
}

func (s *session) close() {
	s.closeLinks()
	s.store.Free()
	clear(s.slabs)
}

// slabSize holds the buffers of any one case.
const slabSize = 2*largest + 1<<20

type slabKind struct{ shared, onDevice bool }

// slab returns the memory for the buffers of one case after another, which spares each the page faults.
func (s *session) slab(kind slabKind) (b buffers.Buffer, err error) {
	if b, ok := s.slabs[kind]; ok {
		return b, nil
	}
	if !kind.onDevice {
		b.Host, err = s.store.Host(slabSize, kind.shared)
	} else if b, err = s.slab(slabKind{}); err == nil {
		if _, err := cuda.Devices(); err != nil {
			return b, lackError(err.Error())
		}
		b, err = s.store.Device(b.Host)
	}
	if err == nil {
		s.slabs[kind] = b
	}
	return b, err
}

// play does this side's part in a case, and trades verdicts. An error means that
// the control has failed, and with it the session.
func (s *session) play(ctx context.Context, c *Case, timeout time.Duration) (ours, theirs verdict, err error) {
	// The other side has the same time for its script, and may have started later.
	ctx, cancel := context.WithTimeout(ctx, 2*timeout)
	defer cancel()
	scriptCtx, stop := context.WithCancelCause(ctx)
	defer time.AfterFunc(timeout, func() { stop(errTimedOut) }).Stop()

	heard := make(chan error, 1)
	listen := func() {
		err := s.conn.Recv(ctx, &theirs)
		if err != nil || theirs.Error != "" {
			stop(errOtherSide)
		}
		heard <- err
	}
	listener := time.AfterFunc(listenAfter, listen)

	side := newSide(scriptCtx, s, c)
	ours = side.run()
	err = s.conn.Send(ctx, ours)
	if listener.Stop() {
		listen()
	}
	err = cmp.Or(err, <-heard)

	// Only now, so that the other side does not report the effects of clearing up.
	stop(nil)
	side.release()
	if err != nil || ours.Error != "" || theirs.Error != "" {
		s.closeLinks() // there is no telling what is left in them
	}
	if err != nil {
		err = fmt.Errorf("lost the peer: %w", err)
	}
	return ours, theirs, err
}
