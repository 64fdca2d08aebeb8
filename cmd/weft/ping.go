package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
	"github.com/weft-fabric/weft/cmd/weft/internal/ping"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
)

// A pingCommand is "weft ping".
type pingCommand struct {
	service
	count   int
	timeout time.Duration
}

// A pingLine is the outcome on one provider, for JSON.
type pingLine struct {
	Address weft.Address `json:"addr"`
	Outcome string       `json:"result"`
	Reason  string       `json:"reason,omitempty"`
	Hint    string       `json:"hint,omitempty"`
	*ping.Result
}

func newPingCommand(out *console) *cobra.Command {
	p := &pingCommand{service: service{Service: ping.Service, console: out}}
	cmd := &cobra.Command{
		Use:   "ping host[:port]",
		Short: "Tell whether a host answers, by which path and how soon, or else why not",
		Long: `Reach "weft ping --listen" as a program would. Print the path in use, why a faster
one was passed over, and the round-trip time; or else what stands in the way.`,
		Example: `  weft ping --listen       # on node2
  weft ping node2          # on node1
  weft ping -p tcp -c 1k --json node2:7000`,
		Args: cobra.MaximumNArgs(1),
		RunE: p.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&p.provider, "provider", "p", "", "each of these `providers`, or after ^ all but these (default the first)")
	f.VarP(limited(&p.count, units.ParseCount, ping.MaxCount).or("10"), "count", "c", "the `count` of round trips")
	f.Var(parsed(&p.timeout, units.ParseDuration).or("5s"), "timeout", "the `time` that connecting, or one round trip, may take")
	f.BoolVar(&p.listen, "listen", false, fmt.Sprintf("answer other hosts, at the address given or on port %d", p.Port))
	f.BoolVar(&p.json, "json", false, "print one JSON object per provider")
	return cmd
}

func (p *pingCommand) run(cmd *cobra.Command, args []string) error {
	if p.host = strings.TrimSpace(strings.Join(args, "")); p.host == "" && !p.listen {
		return errors.New(`give the host to reach, where "weft ping --listen" is running`)
	}
	switch err := p.locate(); {
	case err != nil:
		return err
	case p.listen:
		return p.serve(cmd)
	case p.provider == "":
		p.addrs = p.addrs[:1] // the one that a program would get
	}
	return p.each(cmd.Context(), func(addr weft.Address) error {
		result, err := p.pingAt(cmd.Context(), addr)
		line := pingLine{Address: addr, Outcome: "answered", Result: result}
		switch trouble, known := errors.AsType[*control.Trouble](err); {
		case err == nil:
			p.say("%s", describePing(addr, result))
		case !p.json || cmd.Context().Err() != nil:
			return err
		case known:
			p.failed, line.Outcome, line.Reason, line.Hint = true, trouble.Kind, explain(trouble.Err), trouble.Hint
		default:
			p.failed, line.Outcome, line.Reason = true, "failed", explain(err)
		}
		emit(p.console, line)
		return nil
	})
}

// pingAt leaves discovery out, which would resolve the name and look for a route
// with no time limit, and fail in a way that no program's dial does.
func (p *pingCommand) pingAt(ctx context.Context, addr weft.Address) (*ping.Result, error) {
	info := p.Hints()
	if info.Provider = addr.Provider(); info.Provider == "xdp" {
		// With no source it would bypass the kernel on the host's main interface, wherever addr is.
		if infos, err := weft.GetInfo(weft.Info{Dest: addr}); err == nil {
			info.Src = infos[0].Src
		}
	}
	link, err := control.DialFrom(ctx, info, addr)
	if err != nil {
		return nil, err
	}
	defer link.Close()
	result, err := ping.Run(ctx, link.Conn, p.count, p.timeout)
	if err == nil {
		result.XDP = bypassed(info.Provider)
	}
	return result, err
}

func describePing(addr weft.Address, r *ping.Result) string {
	text := fmt.Sprintf("%s answers over %s\n", addr, r.Path.Provider)
	if r.Path.PassedOver != "" {
		text += "  passed over: " + r.Path.PassedOver + "\n"
	}
	for _, rail := range r.Rails {
		text += fmt.Sprintf("  rail:        %s to %s is %s, with %.0f%% of the bytes", rail.Name, rail.Remote, rail.State, 100*rail.Share)
		if rail.Why != "" {
			text += ": " + rail.Why
		}
		text += "\n"
	}
	if len(r.Rails) == 0 && r.Path.Rails != "" {
		text += "  rails:       " + r.Path.Rails + "\n"
	}
	return text + describeBypass(r.XDP) + fmt.Sprintf("  connecting:  %.0f µs\n  round trip:  %.1f µs, the median of %d from %.1f to %.1f", r.Connect, r.Median, r.Count, r.Min, r.Max)
}
