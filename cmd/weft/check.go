package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/check"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
)

// A checkCommand is "weft check".
type checkCommand struct {
	service
	pattern, memory, soak string
	rails                 int
	timeout               time.Duration
}

func newCheckCommand(out *console) *cobra.Command {
	c := &checkCommand{service: service{Service: check.Service, console: out}}
	cmd := &cobra.Command{
		Use:   "check [host[:port]]",
		Short: "Verify every kind of transfer, byte for byte",
		Long: `Run the conformance matrix between two processes, and verify every byte.
With no host it starts its own peer on this one. A case is named

  provider/endpoint/operation/size/completion/progress

and its name, given to --run, repeats it.

With --soak it instead runs mixed, verified traffic among four processes on this
host, and kills, restarts and stops them as it goes. The providers share the time.`,
		Example: `  weft check -p shm
  weft check --run 'tcp/rdm/write.*/65537/' --json
  weft check --memory cuda
  weft check --soak 10m -p shm
  weft check --listen       # on node2
  weft check node2          # on node1`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&c.provider, "provider", "p", "", "only these `providers`, or after ^ all but these")
	f.StringVar(&c.pattern, "run", "", "only the cases whose names match this regular `expression`")
	f.Var(parsed(&c.memory, parseMemory), "memory", "run the cases of this `kind` of memory: host or cuda (default host)")
	f.StringVar(&c.soak, "soak", "", "soak for this `time`, such as 10m, instead of running cases")
	f.Var(parsed(&c.rails, parseRails), "rails", "soak between network namespaces, over this `count` of rails that fail in turn")
	f.Var(parsed(&c.timeout, parseTimeout).or("15s"), "timeout", "the `time` that one case, or one round of a soak, may take")
	c.addServerFlags(f)
	f.BoolVar(&c.json, "json", false, "print one JSON object per case, and one of totals")
	cmd.MarkFlagsMutuallyExclusive("memory", "soak")
	cmd.MarkFlagsMutuallyExclusive("memory", "listen")
	return cmd
}

func parseTimeout(text string) (time.Duration, error) {
	timeout, err := units.ParseDuration(text)
	if timeout > check.MaxTimeout {
		return 0, fmt.Errorf("%q is more than the limit of %s", text, check.MaxTimeout)
	}
	return timeout, err
}

func (c *checkCommand) run(cmd *cobra.Command, args []string) error {
	c.host = strings.TrimSpace(strings.Join(args, ""))
	pattern, err := regexp.Compile("(?i)" + strings.TrimSpace(c.pattern))
	switch err := cmp.Or(c.locate(), blame("run", err), needMemory(c.memory)); {
	case err != nil:
		return err
	case cmd.Flags().Changed("soak"):
		return c.runSoak(cmd)
	case c.rails > 0:
		return errors.New("--rails goes with --soak; to check this host's own rails, set FI_WEFT_RAILS")
	case c.serves():
		return c.serve(cmd)
	}
	ctx, matrix, report := cmd.Context(), check.Matrix, &checkReport{console: c.console}
	if c.memory != "" {
		matrix = check.DeviceMatrix
	}
	err = c.each(ctx, func(addr weft.Address) error {
		cases := slices.DeleteFunc(slices.Clone(matrix()), func(k *check.Case) bool { return !pattern.MatchString(k.Name(addr.Provider())) })
		if len(cases) > 0 {
			report.begin(addr.Provider(), cases)
			if err := c.visit(ctx, addr, func(conn control.Conn) error { return c.runCases(ctx, conn, report) }); ctx.Err() == nil {
				report.end(err)
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case report.total == tally{}:
		return fmt.Errorf("--run: no case matches %q; they have names such as %s", c.pattern, matrix()[0].Name(c.addrs[0].Provider()))
	}
	report.finish(c.memory, c.host)
	return nil
}

// runCases runs those of the report, or returns why it could not run them all.
func (c *checkCommand) runCases(ctx context.Context, conn control.Conn, report *checkReport) error {
	client, err := check.NewClient(ctx, conn, c.timeout)
	if err != nil {
		return err
	}
	defer client.Close(ctx)
	report.path, _ = conn.Endpoint.Path(conn.Peer) // a lost peer shows below
	for _, k := range report.cases {
		result := client.Run(ctx, k)
		if ctx.Err() == nil {
			report.add(k, result)
		}
		if err := cmp.Or(ctx.Err(), client.Err()); err != nil {
			return err
		}
	}
	return nil
}
