package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/child"
	"github.com/weft-fabric/weft/cmd/weft/internal/soak"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
)

// maxFaultLines keeps a fault that recurs from flooding the output.
const maxFaultLines = 20

type faultLine struct {
	Provider string `json:"provider"`
	soak.Fault
}

type soakLine struct {
	Provider string `json:"provider"`
	Outcome  string `json:"result"`
	Reason   string `json:"reason,omitempty"`
	*soak.Result
}

func parseRails(text string) (int, error) {
	n, err := units.ParseCount(text, soak.MaxRails)
	if n == 1 {
		return 0, errors.New("with fewer than 2, none could fail")
	}
	return n, err
}

// runSoak is "weft check --soak", in the supervisor or in a member.
func (c *checkCommand) runSoak(cmd *cobra.Command) error {
	duration, err := units.ParseDuration(c.soak)
	if c.rails > 0 {
		c.addrs = slices.DeleteFunc(c.addrs, func(a weft.Address) bool { return a.Provider() != "tcp" && a.Provider() != "udp" })
	}
	switch {
	case err != nil:
		return blame("soak", err)
	case !c.peer && (c.host != "" || c.listen || c.pattern != ""):
		return errors.New("--soak runs its own traffic on this host: it takes no host, --listen or --run")
	case len(c.addrs) == 0:
		return errors.New("--rails is for tcp and udp")
	case c.peer:
		child.LeaveInterruptToParent()
		return soak.Serve(cmd.Context(), c.addrs[0], c.rails, cmd.InOrStdin(), c.stdout)
	}
	cfg := soak.Config{Duration: duration / time.Duration(len(c.addrs)), Timeout: c.timeout, Rails: c.rails}
	cfg.Args = []string{"check", "--peer", "--soak", c.soak, "--rails", cmd.Flag("rails").Value.String()}
	return c.each(cmd.Context(), func(addr weft.Address) error {
		provider, faults := addr.Provider(), 0
		cfg.Addr = addr
		cfg.Progress = func(sofar *soak.Result) {
			c.progress("%s: %.0f of %.0f s, %d operations, %d kills, %d faults", provider, sofar.Seconds, cfg.Duration.Seconds(), sofar.Operations, sofar.Kills, faults)
		}
		cfg.Fault = func(f soak.Fault) {
			if faults++; faults <= maxFaultLines {
				f.Reason = unprefixed(f.Reason)
				c.say("FAIL %s: %s: %s", provider, f.Kind, f.Reason)
				emit(c.console, faultLine{provider, f})
			}
		}
		c.say("%s: soaking %d processes for %s", provider, soak.Members, cfg.Duration.Round(time.Millisecond))
		result, err := soak.Run(cmd.Context(), cfg)
		reportSoak(c.console, provider, result, err)
		return nil
	})
}

// reportSoak closes a provider's turn, which err may have cut short.
func reportSoak(out *console, provider string, result *soak.Result, err error) {
	line := soakLine{Provider: provider, Outcome: "failed", Result: result}
	switch {
	case !result.Passed():
	case err == nil:
		line.Outcome = "passed"
	case errors.Is(err, context.Canceled):
		line.Outcome = "interrupted"
	default:
		line.Reason = explain(err)
		out.say("FAIL %s: %s", provider, line.Reason)
	}
	out.failed = out.failed || line.Outcome == "failed"
	var faults []string
	for _, kind := range soak.Kinds {
		faults = append(faults, fmt.Sprintf("%d %s", result.Faults[kind], kind))
	}
	out.say("  traffic: %d operations, %.0f MB, %d canceled", result.Operations, float64(result.Bytes)/1e6, result.Canceled)
	upsets := fmt.Sprintf("  upsets:  %d kills, %d restarts, %d stops", result.Kills, result.Restarts, result.Stops)
	if result.Cuts > 0 {
		upsets += fmt.Sprintf(", %d failed rails", result.Cuts)
	}
	out.say("%s", upsets)
	out.say("  faults:  %s", strings.Join(faults, ", "))
	out.say("  memory:  %s", describeMemory(result.Memory))
	out.say("%s: %s after %.1f s", provider, line.Outcome, result.Seconds)
	emit(out, line)
}

func describeMemory(m soak.Memory) string {
	if m == (soak.Memory{}) {
		return "too short a run to tell"
	}
	const mib = 1 << 20
	text := "GREW"
	if m.Flat {
		text = "flat"
	}
	text += fmt.Sprintf(": heap %.1f to %.1f MiB", float64(m.Early.Heap)/mib, float64(m.Late.Heap)/mib)
	if m.Late.Resident > 0 {
		text += fmt.Sprintf(", resident %d to %d MiB, descriptors %d to %d", m.Early.Resident/mib, m.Late.Resident/mib, m.Early.Descriptors, m.Late.Descriptors)
	}
	return text + fmt.Sprintf(", goroutines %d to %d", m.Early.Goroutines, m.Late.Goroutines)
}
