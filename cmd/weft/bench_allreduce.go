package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
	"github.com/weft-fabric/weft/collective"
	"github.com/weft-fabric/weft/job"
)

// An allreduceCommand is "weft bench allreduce".
type allreduceCommand struct {
	*console
	provider string
	sizes    []int
	count    int // 0 to go by time
	mapped   bool
	cpus     cpuList
	timeout  time.Duration
}

func newAllreduceCommand(out *console) *cobra.Command {
	a := &allreduceCommand{console: out, sizes: []int{8}}
	cmd := &cobra.Command{
		Use:   "allreduce",
		Short: "Measure a sum over all the ranks of a job",
		Long: `Measure a sum over all the ranks of a job, and check it. Rank 0 prints the results.

Start it with mpiexec, mpirun, srun --mpi=pmix, srun --mpi=pmi2 or torchrun,
or set RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT. With none of these it is a
job of one.`,
		Example: `  mpiexec -n 4 -bind-to core weft bench allreduce -S 8,4MiB
  srun --mpi=pmi2 -n 64 weft bench allreduce -p tcp --json`,
		Args: cobra.NoArgs,
		RunE: a.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&a.provider, "provider", "p", "", "each of these `providers`, or after ^ all but these (default the first)")
	f.VarP(limited(&a.sizes, units.ParseSizes, bench.MaxSize), "size", "S", "vector `sizes` in bytes, such as 8,4k,4MiB (default 8)")
	f.VarP(limited(&a.count, units.ParseCount, bench.MaxCount), "iterations", "I", "`count` of sums, such as 1e6 (default half a second's worth)")
	f.BoolVar(&a.mapped, "mapped", false, "have the ranks of a host work in regions that they map")
	f.Var(parsed(&a.cpus, parseCPUs), "cpus", "pin the even and the odd ranks to these `CPUs`, such as 0,1")
	f.Var(parsed(&a.timeout, units.ParseDuration).or("5m"), "timeout", "`time` to wait for all ranks to arrive")
	f.BoolVar(&a.json, "json", false, "print one JSON object per line")
	return cmd
}

// run joins the job once for each provider, and only then measures.
func (a *allreduceCommand) run(cmd *cobra.Command, _ []string) (err error) {
	infos, err := weft.GetInfo(weft.Info{Provider: a.provider, Endpoint: weft.EndpointAttr{Type: weft.RDM}})
	if err != nil {
		return err
	} else if a.provider == "" {
		infos = infos[:1]
	}
	joining, cancel := context.WithTimeout(cmd.Context(), a.timeout)
	defer cancel()
	var jobs []*job.Job
	for _, provider := range providersOf(infos) {
		j, joinErr := (&job.Config{Info: weft.Info{Provider: provider}}).Join(joining)
		if joinErr != nil {
			return joinErr
		}
		defer func() { err = errors.Join(err, j.Close()) }()
		jobs = append(jobs, j)
	}
	err = a.cpus.pin(jobs[0].Rank % 2)
	for i := 0; i < len(jobs) && err == nil; i++ {
		err = a.measure(cmd.Context(), jobs[i])
	}
	return err
}

func (a *allreduceCommand) measure(ctx context.Context, j *job.Job) (err error) {
	world, err := collective.New(j.Endpoint, j.Peers, j.Rank)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, world.Close()) }()
	if a.mapped {
		if err := world.Map(ctx); err != nil {
			return err
		}
	}
	for _, size := range a.sizes {
		r, err := bench.Allreduce(ctx, world, size, a.count)
		if r.Provider = j.Endpoint.Info().Provider; err != nil {
			return fmt.Errorf("rank %d: %s, size %d: %w", j.Rank, r.Provider, size, err)
		} else if j.Rank == 0 {
			a.row("provider  test       ranks      size         usec", fmt.Sprintf("%-9s %-9s %6d %9s %12.3f", r.Provider, r.Test, r.Ranks, units.FormatSize(size), r.Mean))
			if emit(a.console, r); a.err != nil {
				return a.err
			}
		}
	}
	return nil
}
