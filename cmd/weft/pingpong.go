package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/pingpong"
	"github.com/weft-fabric/weft/cmd/weft/internal/units"
)

// A pingpongCommand is "weft pingpong".
type pingpongCommand struct {
	pingpong.Config
	source     string
	serverPort uint16
	verbose    bool
}

func newPingpongCommand(out *console) *cobra.Command {
	p := &pingpongCommand{Config: pingpong.Config{Sizes: pingpong.DefaultSizes(), Out: out.stdout, Log: log.New(io.Discard, "", log.Lmicroseconds)}}
	cmd := &cobra.Command{
		Use:   "pingpong [host[:port]]",
		Short: "Test a link, opposite itself or libfabric's fi_pingpong",
		Long: `Bounce messages between a server, which is given no host, and a client.
Either may be libfabric's fi_pingpong, whose flags and columns these are.
Nothing is negotiated: give both sides the same -p, -e, -m, -I, -S and -c.

In sizes k, m and g are powers of 1024, also as KB or MB; in counts, of 1000.`,
		Example: `  fi_pingpong -p tcp -e rdm -c            # on node2
  weft pingpong -p tcp -e rdm -c node2    # on node1`,
		Args: cobra.MaximumNArgs(1),
		RunE: p.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&p.Hints.Provider, "provider", "p", "", "the provider's `name` (default the first that matches)")
	f.StringVarP(&p.Hints.Domain.Name, "domain", "d", "", "the domain's `name`")
	f.StringVarP(&p.Hints.Fabric, "fabric", "f", "", "the fabric's `name`")
	f.StringVarP(&p.source, "src_addr", "s", "", "the endpoint's local `address`")
	f.VarP(named(&p.Hints.Endpoint.Type), "ep_type", "e", "the endpoint's `type`: msg, rdm or dgram (default dgram if on offer, else rdm)")
	f.VarP(parsed(&p.Tagged, parseMode).or("msg"), "mode", "m", "the `kind` of message: msg or tagged")
	f.VarP(limited(&p.Iterations, units.ParseCount, pingpong.MaxIterations).or("10"), "iterations", "I", "the `count` of round trips at each size")
	f.VarP(parsed(&p.Sizes, parseSizesOrAll), "size", "S", "message `sizes`, or all (default 64,256,1k,4k,64k,1m)")
	f.BoolVarP(&p.Check, "check", "c", false, "fill the messages, and check them")
	f.VarP(parsed(&p.LocalPort, parsePort), "src_port", "B", fmt.Sprintf("this side's control `port` (default %d on a server)", pingpong.Port))
	f.VarP(parsed(&p.serverPort, parsePort), "dst_port", "P", fmt.Sprintf("the server's control `port` (default %d)", pingpong.Port))
	f.BoolVarP(&p.IPv6, "ipv6", "6", false, "use only IPv6 for the control connection")
	f.BoolVarP(&p.verbose, "verbose", "v", false, "tell each step on standard error")
	return cmd
}

func parseMode(text string) (tagged bool, err error) {
	switch strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "fi_") {
	case "msg":
		return false, nil
	case "tagged", "tag":
		return true, nil
	}
	return false, fmt.Errorf("%q is neither msg nor tagged", text)
}

func parseSizesOrAll(text string) ([]int, error) {
	if strings.EqualFold(strings.TrimSpace(text), "all") {
		return pingpong.AllSizes(), nil
	}
	return units.ParseSizes(text, pingpong.MaxSize)
}

func (p *pingpongCommand) run(cmd *cobra.Command, args []string) error {
	if err := cmp.Or(p.readSource(), p.readServer(args)); err != nil {
		return err
	}
	if p.verbose {
		p.Log.SetOutput(cmd.ErrOrStderr())
	}
	// Standard output is fi_pingpong's table alone.
	p.Listening = func(best weft.Info) { fmt.Fprint(cmd.ErrOrStderr(), p.invite(cmd, best)) }
	return pingpong.Run(cmd.Context(), p.Config)
}

func (p *pingpongCommand) readSource() (err error) {
	if p.source == "" {
		return nil
	}
	// The provider says what a bare word means.
	var provider string
	if !hasScheme(p.source) {
		infos, err := weft.GetInfo(p.Hints)
		if err != nil {
			return err
		}
		provider = infos[0].Provider
	}
	p.Hints.Src, err = joinAddress(provider, p.source, "", false)
	return blame("src_addr", err)
}

func (p *pingpongCommand) readServer(args []string) error {
	port := cmp.Or(p.serverPort, pingpong.Port)
	if len(args) == 0 {
		p.LocalPort = cmp.Or(p.LocalPort, port)
		return nil
	}
	addr, err := hostAddress("", args[0], port)
	switch p.Server = addr.Name(); {
	case err != nil:
		return err
	case !strings.Contains(p.Server, ":"):
		return fmt.Errorf("%q is not a host: the control connection is TCP, whatever the provider", args[0])
	case p.serverPort != 0 && !strings.HasSuffix(p.Server, fmt.Sprint(":", port)):
		return fmt.Errorf("%q is at odds with --dst_port %d", args[0], port)
	}
	return nil
}

// invite repeats the flags that both sides need. It always names the
// provider, since the other host's first may be another.
func (p *pingpongCommand) invite(cmd *cobra.Command, best weft.Info) invitation {
	port := fmt.Sprint(p.LocalPort)
	v := invitation{command: "pingpong -p " + best.Provider, info: best, ports: []string{port}, picks: best.Provider != "verbs"}
	v.control, v.udp = true, best.Endpoint.Protocol == weft.ProtoWeftUDP || best.Endpoint.Protocol == weft.ProtoUDP
	for _, name := range []string{"e", "m", "I", "S"} {
		if f := cmd.Flags().ShorthandLookup(name); f.Changed {
			v.command += " -" + name + " " + quote(f.Value.String())
		}
	}
	if p.Check {
		v.command += " -c"
	}
	host := "localhost"
	src, ok := best.Src.AddrPort()
	if ok && (src.Addr().Is6() || !p.IPv6) {
		host = src.Addr().String()
	}
	if src.Port() != 0 {
		v.ports, v.picks = append(v.ports, fmt.Sprint(src.Port())), false
	}
	v.command += " " + quote(net.JoinHostPort(host, port))
	return v
}
