package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
)

// benchService listens on the port after fi_pingpong's.
var benchService = service{Service: bench.Service, port: 47593}

// benchOptions holds the flags of "weft bench" as they were typed.
type benchOptions struct {
	provider, sizes, count, cpus, mtu string
	alloc, listen, json, peer         bool
}

func newBenchCommand() *cobra.Command {
	var o benchOptions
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
  weft bench --listen       # on node2
  weft bench bw node2       # on node1`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := o.plan(args)
			if err == nil && (o.peer || o.listen) {
				err = p.pin(serverSide)
			}
			switch {
			case err != nil:
				return err
			case o.peer:
				return benchService.serveParent(cmd.Context(), p.addrs, cmd.InOrStdin(), cmd.OutOrStdout())
			case o.listen:
				return benchService.listen(cmd.Context(), p.addrs, cmd.OutOrStdout(), cmd.ErrOrStderr())
			case o.json:
				return p.measure(cmd.Context(), jsonPrinter(cmd.OutOrStdout()), cmd.ErrOrStderr())
			}
			return p.measure(cmd.Context(), tablePrinter(cmd.OutOrStdout()), cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&o.provider, "provider", "p", "", "only these `providers`, or after ^ all but these")
	f.StringVarP(&o.sizes, "size", "S", "", "message `sizes`, such as 8,4k,1MiB (default 8, or 1MiB for bw, write and read)")
	f.StringVarP(&o.count, "iterations", "I", "", "`count` of round trips, messages or accesses, such as 1e6 (default half a second's worth)")
	f.StringVar(&o.mtu, "mtu", "", "hold udp's packets to this many `bytes`, such as 1500 (default the path's)")
	f.BoolVar(&o.alloc, "alloc", false, "take both sides' buffers from weft.Alloc")
	f.StringVar(&o.cpus, "cpus", "", "pin the client and its peer to these `CPUs`, such as 0,1")
	f.BoolVar(&o.listen, "listen", false, fmt.Sprintf("serve other hosts, at the address given or on port %d", benchService.port))
	f.BoolVar(&o.json, "json", false, "print one JSON object per line")
	f.BoolVar(&o.peer, "peer", false, "serve the parent process")
	f.Lookup("peer").Hidden = true
	cmd.AddCommand(newAllreduceCommand())
	return cmd
}

// measure runs the plan as the client. One provider's failure does not keep the
// others from their turn.
func (p *benchPlan) measure(ctx context.Context, report printer, stderr io.Writer) error {
	if p.host == "" {
		// Trying the peer's CPU finds a fault before anything has started.
		if err := p.pin(serverSide); err != nil {
			return err
		}
	}
	if err := p.pin(clientSide); err != nil {
		return err
	}
	var last error
	for _, addr := range p.addrs {
		err := p.measureAt(ctx, addr, report)
		if err == nil {
			continue
		}
		if ctx.Err() != nil {
			return err
		}
		if last != nil {
			complain(stderr, last)
		}
		last = err
	}
	return last
}

func (p *benchPlan) measureAt(ctx context.Context, addr weft.Address, report printer) error {
	var peerFlags []string
	if p.cpus != nil {
		peerFlags = []string{"--cpus", strconv.Itoa(p.cpus[serverSide])}
	}
	conn, hangUp, err := benchService.dial(ctx, addr, p.host == "", peerFlags...)
	if noMatch, ok := errors.AsType[*weft.NoMatchError](err); ok && p.maybeTest {
		return fmt.Errorf("%q is neither a test (%s) nor a host to reach: %s", p.host, testNames(), noMatch.Mismatches[0])
	} else if err != nil {
		return err
	}
	defer hangUp()
	for _, test := range p.tests {
		for _, size := range test.Sizes(p.sizes) {
			result, err := bench.Run(ctx, conn, bench.Job{Test: test, Size: size, Count: p.count, Alloc: p.alloc})
			if err != nil {
				return fmt.Errorf("%s %s, size %d: %w", addr.Provider(), test.Name, size, err)
			}
			if err := report(result); err != nil {
				return err
			}
		}
	}
	return nil
}

func testNames() string {
	var names []string
	for _, test := range bench.Tests {
		names = append(names, test.Name)
	}
	return strings.Join(names, ", ")
}
