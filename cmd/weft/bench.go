package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
)

// A benchCommand is "weft bench".
type benchCommand struct {
	service
	job   bench.Job // but for the test and size
	sizes []int     // nil for each test's own
	cpus  cpuList
	csv   bool
	plot  string
}

func newBenchCommand(out *console) *cobra.Command {
	b := &benchCommand{service: service{Service: bench.Service, console: out}}
	cmd := &cobra.Command{
		Use:   "bench [lat|rate|bw|write|read|atomic] [host[:port]]",
		Short: "Measure latency, message rate and bandwidth",
		Long: `Measure tagged messages and remote access between two processes.

  lat     half a round trip
  rate    messages per second, in windows of 64
  bw      the same with large messages
  write   remote writes, in windows of 64
  read    remote reads, likewise
  atomic  the whole round trip of a 64-bit fetch-and-add

With no test it runs the first three. With no host it starts its own peer on this one.
In sizes k, m and g are powers of 1024, also as KB or MB; in counts, of 1000.
In results a MB is 1,000,000 bytes.`,
		Example: `  weft bench
  weft bench lat -p shm -S 8,4k,1MiB --cpus 0,1 --json
  weft bench bw,write,read --alloc
  weft bench atomic --mapped --blocking
  weft bench read -S 256MiB --blocks 4k
  weft bench bw,read --memory cuda
  weft bench -S 1:16MiB --plot sweep.svg
  weft bench rate --peers 64 --bidir --verify --csv
  weft bench --listen       # on node2
  weft bench bw node2       # on node1`,
		Args: cobra.MaximumNArgs(2),
		RunE: b.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&b.provider, "provider", "p", "", "only these `providers`, or after ^ all but these")
	f.VarP(limited(&b.sizes, units.ParseSizes, bench.MaxSize), "size", "S", "message `sizes`, such as 8,4k,1MiB or the sweep 1:16MiB (default 8, or 1MiB for bw, write and read, or there 64MiB with --memory cuda)")
	f.VarP(limited(&b.job.Count, units.ParseCount, bench.MaxCount), "iterations", "I", "`count` of round trips, messages or accesses, such as 1e6")
	f.Var(parsed(&b.job.Time, units.ParseDuration), "time", "`time` for each result instead of a count (default 0.5s, or 0.1s in a sweep)")
	f.BoolVar(&b.job.Blocking, "blocking", false, "use blocking calls rather than post and poll")
	f.BoolVar(&b.job.Bidir, "bidir", false, "send in both directions at once")
	f.BoolVar(&b.job.Verify, "verify", false, "check every byte of every message")
	f.Var(orZero(&b.job.Peers, units.ParseCount, bench.MaxPeers), "peers", "spread the messages over this `number` of the client's endpoints (default 1)")
	f.Var(orZero(&b.job.IdlePeers, units.ParseCount, bench.MaxPeers), "idle-peers", "also connect this `number` that stay silent")
	f.Var(orZero(&b.job.Unmatched, units.ParseCount, bench.MaxUnmatched), "unmatched", "keep this `number` of receives posted for other tags")
	f.Var(orZero(&b.job.WorkingSet, units.ParseSize, bench.MaxSize), "working-set", "have buffers take turns in this `size` of memory (default one buffer)")
	f.Var(&value{parse: setMTU}, "mtu", "hold udp's packets to this many `bytes`, such as 1500 (default the path's)")
	f.Var(parsed(&b.job.Memory, parseMemory), "memory", "keep both sides' payloads in this `kind` of memory: host or cuda (default host)")
	f.BoolVar(&b.job.Alloc, "alloc", false, "take both sides' buffers from weft.Alloc")
	f.BoolVar(&b.job.Mapped, "mapped", false, "take the region of write, read and atomic from AllocRegion")
	f.Var(orZero(&b.job.Blocks, units.ParseSize, bench.MaxSize), "blocks", "make each write or read a transfer of shuffled blocks of this `size`")
	f.Var(parsed(&b.cpus, parseCPUs), "cpus", "pin the client and its peer to these `CPUs`, such as 0,1")
	b.addServerFlags(f)
	f.BoolVar(&b.json, "json", false, "print one JSON object per line")
	f.BoolVar(&b.csv, "csv", false, "print comma-separated values")
	f.StringVar(&b.plot, "plot", "", "also draw latency and bandwidth against size in this SVG `file` (with no sizes, of a sweep)")
	for _, clients := range []string{"time", "blocking", "bidir", "verify", "peers", "idle-peers", "unmatched", "working-set", "memory", "mapped", "blocks", "csv", "plot"} {
		cmd.MarkFlagsMutuallyExclusive("listen", clients)
	}
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	cmd.MarkFlagsMutuallyExclusive("iterations", "time")
	cmd.AddCommand(newAllreduceCommand(out))
	return cmd
}

func (b *benchCommand) run(cmd *cobra.Command, args []string) error {
	tests, err := b.readArgs(args)
	if err != nil {
		return err
	}
	jobs, err := b.plan(tests)
	if err = cmp.Or(err, b.locate()); err != nil {
		return err
	}
	// A client tries its own peer's CPU too, which finds a fault before anything has started.
	if b.serves() || b.host == "" {
		err = b.cpus.pin(serverSide)
	}
	switch {
	case err != nil:
		return err
	case b.serves():
		return b.serve(cmd)
	case tests == nil:
		err = b.checkHost()
	}
	if b.plot != "" {
		err = cmp.Or(err, blame("plot", tryWriting(b.plot)))
	}
	if err = cmp.Or(err, b.cpus.pin(clientSide)); err != nil {
		return err
	}
	results, err := b.measure(cmd.Context(), jobs)
	if b.plot != "" {
		err = errors.Join(err, blame("plot", draw(b.plot, results)))
	}
	return err
}

// measure runs the jobs on each provider. It returns the results that there are, also after a failure.
func (b *benchCommand) measure(ctx context.Context, jobs []bench.Job) (results []bench.Result, err error) {
	layout, begun := tableRow, 0
	if b.csv {
		layout = csvRow
	}
	if b.cpus != nil {
		b.peerFlags = []string{"--cpus", strconv.Itoa(b.cpus[serverSide])}
	}
	err = b.each(ctx, func(addr weft.Address) error {
		return b.visit(ctx, addr, func(conn control.Conn) error {
			for _, job := range jobs {
				// Nothing is drawn during a run, since that would disturb it.
				begun++
				b.progress("%d/%d: %s %s %s", begun, len(jobs)*len(b.addrs), addr.Provider(), job.Test.Name, units.FormatSize(job.Size))
				result, err := bench.Run(ctx, conn, job)
				if err != nil {
					return fmt.Errorf("%s %s, size %d: %w", addr.Provider(), job.Test.Name, job.Size, err)
				}
				results = append(results, result)
				b.row(layout(result))
				if emit(b.console, result); b.err != nil {
					return b.err
				}
			}
			return nil
		})
	})
	return results, err
}
