package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/child"
	"github.com/weft-fabric/weft/cmd/weft/internal/soak"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
)

// runSoak is "weft check --soak", in the supervisor or in a member.
func (o *checkOptions) runSoak(cmd *cobra.Command, addrs []weft.Address) error {
	if o.peer {
		leaveInterruptToParent()
		return soak.Serve(cmd.Context(), addrs[0], cmd.InOrStdin(), cmd.OutOrStdout())
	}
	if o.host != "" || o.listen || o.pattern != "" {
		return errors.New("--soak runs its own traffic on this host: it takes no host, --listen or --run")
	}
	duration, err := units.ParseDuration(o.soak)
	if err != nil {
		return fmt.Errorf("--soak: %w", err)
	}
	timeout, err := o.parseTimeout()
	if err != nil {
		return err
	}
	report := &soakReport{console: newConsole(cmd.OutOrStdout(), cmd.ErrOrStderr(), o.json), duration: duration / time.Duration(len(addrs))}
	cfg := soak.Config{Duration: report.duration, Timeout: timeout, Fault: report.fault, Progress: report.progress}
	cfg.Start = func(ctx context.Context, at weft.Address) (*child.Process, error) {
		return child.Start(ctx, "check", "--peer", "--soak", o.soak, at.String())
	}
	for _, cfg.Addr = range addrs {
		report.begin(cfg.Addr.Provider())
		result, err := soak.Run(cmd.Context(), cfg)
		if report.end(result, err); cmd.Context().Err() != nil {
			return cmd.Context().Err()
		}
	}
	return report.verdict(report.failed)
}
