package job

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/job/internal/pmi"
)

// A pmiSession is a process's one connection to its launcher, which its jobs share.
type pmiSession struct {
	mu         sync.Mutex
	client     *pmi.Client // nil before the first join
	over       bool
	rank, size int
	names      bool
	joins      int // so far
	open       int // jobs
}

var session pmiSession

var errSessionOver = errorf(weft.ErrBadState, "the launcher lets a process join again only while an earlier job is open, and no join has failed")

func meetByPMI(ctx context.Context, l *launch) (meeting, error) {
	s := &session
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		return nil, errSessionOver
	} else if s.client != nil {
		return s, nil
	}
	conn, err := l.reachLauncher(ctx)
	if err != nil {
		return nil, err
	}
	s.client, s.rank, s.size, s.names = pmi.New(conn), l.rank, l.size, l.pmiNames
	if l.pmiPort != "" {
		s.rank, s.size, err = s.client.Introduce(ctx, l.pmiID)
	}
	if err == nil {
		err = s.client.Init(ctx)
	}
	if err != nil {
		return nil, s.end(err)
	}
	return s, nil
}

func (l *launch) reachLauncher(ctx context.Context) (conn net.Conn, err error) {
	if l.pmiPort != "" {
		if conn, err = new(net.Dialer).DialContext(ctx, "tcp", l.pmiPort); err != nil {
			return nil, errorf(weft.ErrNotConnected, "no launcher at PMI_PORT: %w", err)
		}
	} else if conn, err = pmi.Inherit(l.pmiFD); err != nil {
		return nil, errorf(weft.ErrInvalid, "PMI_FD is %d, which is not the launcher's socket; a wrapper may have closed it: %w", l.pmiFD, err)
	}
	return conn, nil
}

// end takes note that the session is of no more use, and classes err. After a
// failure the connection stays open, since a launcher that is hung up on may kill
// the process before it has told of the error.
func (s *pmiSession) end(err error) error {
	s.over = true
	return &classed{classOf(err), err}
}

func (s *pmiSession) place() (rank, size int)         { return s.rank, s.size }
func (s *pmiSession) narrow(info weft.Info) weft.Info { return info }
func (s *pmiSession) key(rank int) string             { return fmt.Sprintf("weft-%d-%d", s.joins, rank) }

func (s *pmiSession) exchange(ctx context.Context, _ *weft.Endpoint, own contact) ([]contact, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		return nil, errSessionOver
	}
	s.joins++
	if err := s.arrive(ctx, own); err != nil {
		return nil, s.end(err)
	}
	var contacts []contact
	for rank := range s.size {
		c, err := s.contact(ctx, rank)
		if err != nil {
			return nil, s.end(fmt.Errorf("the address of rank %d: %w", rank, err))
		}
		contacts = append(contacts, c)
	}
	s.open++
	return contacts, nil
}

// arrive stores this rank's contact, and waits for the others to store theirs.
// The store shows nothing until all have, so each also signs in at the name service.
func (s *pmiSession) arrive(ctx context.Context, own contact) error {
	if err := s.client.Put(ctx, s.key(s.rank), own.pmiValue()); err != nil {
		return err
	}
	if s.names {
		if err := s.client.Publish(ctx, s.key(s.rank)); errors.Is(err, pmi.ErrRefused) {
			s.names = false
		} else if err != nil {
			return err
		}
	}
	err := s.client.Barrier(ctx)
	if err != nil && ctx.Err() != nil {
		return &MissingError{s.missing(ctx), ctx.Err()}
	}
	return err
}

// missing returns the ranks that have not signed in, as far as there is time to ask.
func (s *pmiSession) missing(ctx context.Context) (ranks []int) {
	ctx, cancel := overtime(ctx)
	defer cancel()
	for rank := 0; s.names && rank < s.size; rank++ {
		if err := s.client.Lookup(ctx, s.key(rank)); errors.Is(err, pmi.ErrRefused) {
			ranks = append(ranks, rank)
		} else if err != nil {
			break
		}
	}
	return ranks
}

func (s *pmiSession) contact(ctx context.Context, rank int) (contact, error) {
	value, err := s.client.Get(ctx, s.key(rank))
	if err != nil {
		return contact{}, err
	}
	return parsePMIValue(value)
}

func (s *pmiSession) leave() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open--; s.open > 0 || s.over {
		return nil
	}
	s.over = true
	ctx, cancel := overtime(context.Background())
	defer cancel()
	return errors.Join(s.client.Finalize(ctx), s.client.Close())
}
