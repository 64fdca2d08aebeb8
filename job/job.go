// Package job joins the processes that a cluster's launcher has started.
//
//	j, err := job.Join(ctx)
//	defer j.Close()
//	err = j.Endpoint.Send(ctx, j.Peers[(j.Rank+1)%j.Size], tag, buf)
//
// The environment tells which launcher that was:
//
//   - MPICH's mpiexec and Slurm's srun --mpi=pmi2 set PMI_FD or PMI_PORT.
//   - torchrun sets RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT, and so can
//     any script. Without RANK, the rank is the one that a Kubernetes indexed Job,
//     mpirun or srun has given the process.
//   - With no sign of a launcher, the process is a job of one.
//
// Any other launcher that is recognized, such as one that has only PMIx, is an error.
package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
)

// DefaultTimeout bounds a Join whose context has no deadline.
const DefaultTimeout = 5 * time.Minute

// grace is the time that a Join may overrun its context, to learn or tell who is missing.
const grace = 2 * time.Second

// A Job is one process's view of a job.
type Job struct {
	Rank int // of this process, from 0 to Size-1
	Size int

	Endpoint *weft.Endpoint
	Peers    []weft.Peer // each rank's handle on Endpoint, this one's included

	close func() error
}

// A meeting is a way for the ranks to learn each other's addresses.
type meeting interface {
	// place returns this process's rank and the job's size.
	place() (rank, size int)
	// narrow returns info with the local address that suits the meeting, if one does.
	narrow(info weft.Info) weft.Info
	// exchange returns the addresses of all ranks, given this one's.
	exchange(ctx context.Context, own weft.Address) ([]weft.Address, error)
	// leave is called when the job is closed.
	leave() error
}

// Join waits for all the ranks of the job that this process belongs to. It opens
// an endpoint with the default provider and settings, and connects nothing.
//
// If ctx ends first, the error is a [*MissingError], which may take two seconds
// more to compile. A bad variable's error matches [weft.ErrInvalid], and an
// unsupported launcher's [weft.ErrNotSupported].
func Join(ctx context.Context) (*Job, error) { return (*Config)(nil).Join(ctx) }

// A Config says how to join. Nil means the defaults.
type Config struct {
	// These are the arguments of [weft.OpenEndpoint].
	Info     weft.Info
	Endpoint weft.Config
}

// Join is the function [Join] with the settings of cfg.
//
// All ranks may join again, one call after another, for further endpoints. Under
// mpiexec and srun they must do so while an earlier Job is still open.
func (cfg *Config) Join(ctx context.Context) (*Job, error) {
	if cfg == nil {
		cfg = new(Config)
	}
	j, err := join(ctx, os.Getenv, cfg.Info, &cfg.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("job: %w", err)
	}
	return j, nil
}

func join(ctx context.Context, env environment, info weft.Info, cfg *weft.Config) (*Job, error) {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, DefaultTimeout)
		defer cancel()
	}
	if typ := info.Endpoint.Type; typ != 0 && typ != weft.RDM {
		return nil, errorf(weft.ErrInvalid, "a job's endpoint is %v, not %v", weft.RDM, typ)
	}
	info.Endpoint.Type = weft.RDM
	l, err := env.launch()
	if err != nil {
		return nil, err
	}
	m, err := l.meet(ctx, cfg)
	if err != nil {
		return nil, err
	}
	ep, err := weft.OpenEndpoint(m.narrow(info), cfg)
	if err != nil {
		return nil, err
	}
	j := &Job{Endpoint: ep, close: sync.OnceValue(func() error { return errors.Join(ep.Close(), m.leave()) })}
	j.Rank, j.Size = m.place()
	addrs, err := m.exchange(ctx, ep.Addr())
	if err == nil {
		j.Peers, err = insert(ep, addrs)
	}
	if err != nil {
		_ = ep.Close() // it has sent nothing
		return nil, err
	}
	return j, nil
}

func insert(ep *weft.Endpoint, addrs []weft.Address) (peers []weft.Peer, err error) {
	peers = make([]weft.Peer, len(addrs))
	ranks := make(map[weft.Peer]int)
	for rank, addr := range addrs {
		if peers[rank], err = ep.AddressVector().Insert(addr); err != nil {
			return nil, fmt.Errorf("rank %d is at %v: %w", rank, addr, err)
		}
		if first, ok := ranks[peers[rank]]; ok {
			return nil, errorf(weft.ErrAddrInUse, "ranks %d and %d are both at %v", first, rank, addr)
		}
		ranks[peers[rank]] = rank
	}
	return peers, nil
}

// Close closes the endpoint, and tells the launcher that this rank has finished.
// It does not wait for the others. If a rank exits without it, mpiexec ends the job.
func (j *Job) Close() error { return j.close() }
