package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft-fabric/weft"
)

// An infoCommand is "weft info".
type infoCommand struct {
	*console
	hints                      weft.Info // but for the addresses
	node, source, port, memory string
	list, verbose, env         bool
}

func newInfoCommand(out *console) *cobra.Command {
	o := &infoCommand{console: out, hints: weft.Info{Mode: ^weft.Mode(0), Domain: weft.DomainAttr{MRMode: ^weft.MRMode(0)}}}
	cmd := &cobra.Command{
		Use:   "info",
		Short: "List the ways to communicate that this host offers",
		Long: `List the ways to communicate that this host offers, best first.
The flags are those of libfabric's fi_info. When nothing matches, each provider says why.`,
		Example: `  weft info -p tcp -t rdm
  weft info -c 'tagged|directed_recv' -v
  weft info -n node2 -P 7000 --json
  weft info --memory cuda`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&o.hints.Provider, "provider", "p", "", "only these `providers`, or after ^ all but these")
	f.VarP(named(&o.hints.Endpoint.Type), "ep_type", "t", "only this endpoint `type`: msg, rdm or dgram")
	f.VarP(named(&o.hints.Caps), "caps", "c", "`capabilities` needed, such as FI_MSG|FI_TAGGED")
	f.VarP(named(&o.hints.Mode), "mode", "m", "`modes` accepted, such as FI_CONTEXT (default all)")
	f.StringVarP(&o.hints.Domain.Name, "domain", "d", "", "only the domain of this `name`")
	f.StringVarP(&o.hints.Fabric, "fabric", "f", "", "only the fabric of this `name`")
	f.StringVarP(&o.node, "node", "n", "", "the `address` or host to reach")
	f.StringVarP(&o.port, "port", "P", "", "the `port` of --node, or without it the one to listen on")
	f.StringVarP(&o.source, "src_addr", "s", "", "the local `address` to use")
	f.VarP(named(&o.hints.AddrFormat), "addr_format", "a", "only this address `format`, such as FI_SOCKADDR_IN")
	f.BoolVarP(&o.list, "list", "l", false, "list only the providers' names")
	f.BoolVarP(&o.verbose, "verbose", "v", false, "show every attribute")
	f.BoolVarP(&o.env, "env", "e", false, "list the environment variables that Weft reads")
	f.StringVar(&o.memory, "memory", "", "list the devices that have this `kind` of memory, such as cuda, or say what is missing")
	cmd.MarkFlagsMutuallyExclusive("memory", "env")
	f.BoolVar(&o.json, "json", false, "print a JSON array")
	return cmd
}

func (o *infoCommand) run(cmd *cobra.Command, _ []string) error {
	if o.env {
		list(o.console, weft.Settings(), formatSetting)
		return nil
	} else if o.memory != "" {
		return blame("memory", o.listDevices())
	}
	switch infos, err := o.discover(); {
	case err != nil:
		return err
	case o.list:
		list(o.console, providersOf(infos), func(name string) string { return name + "\n" })
	case o.verbose:
		list(o.console, infos, func(info weft.Info) string { return "---\n" + formatFields(reflect.ValueOf(info), "") })
	default:
		list(o.console, infos, formatSummary)
	}
	if cmd.Flags().NFlag() == 0 {
		noteMissing(o.stderr)
		fmt.Fprint(o.stderr, formatMemory(describeCUDA()))
	}
	return nil
}

// noteMissing says what each provider lacks that is not there, since a host that should have
// it would otherwise use tcp without a word.
func noteMissing(w io.Writer) {
	// Every provider refuses these hints, and one that is missing gives that as its reason.
	_, err := weft.GetInfo(weft.Info{Provider: "^", Endpoint: weft.EndpointAttr{TagBits: -1}})
	if noMatch, ok := errors.AsType[*weft.NoMatchError](err); ok {
		for _, m := range noMatch.Mismatches {
			if m.Field == "provider" {
				fmt.Fprintln(w, m.Provider+" is not available: "+m.Offered)
			}
		}
	}
}

// discover returns what matches the flags.
func (o *infoCommand) discover() ([]weft.Info, error) {
	hints := o.hints
	// An address with a scheme, like --provider, overrides FI_PROVIDER.
	for _, text := range []string{o.node, o.source} {
		if a, err := weft.ParseAddress(text); err == nil && hasScheme(text) {
			hints.Provider = cmp.Or(hints.Provider, a.Provider())
		}
	}
	infos, err := weft.GetInfo(hints)
	if err != nil || o.node+o.source+o.port == "" {
		return infos, err
	}

	// An address belongs to one provider, but a host and port may suit
	// several, so each that has come this far is asked in its own terms.
	var (
		located  []weft.Info
		refused  weft.NoMatchError
		parseErr error
	)
	candidates := providersOf(infos)
	for _, provider := range candidates {
		hints.Provider = provider
		if hints.Src, hints.Dest, err = o.addresses(provider, len(candidates) > 1); err != nil {
			parseErr = cmp.Or(parseErr, err)
			continue
		}
		found, err := weft.GetInfo(hints)
		if noMatch, ok := errors.AsType[*weft.NoMatchError](err); ok {
			refused.Mismatches = append(refused.Mismatches, noMatch.Mismatches...)
		} else if err != nil {
			return nil, err
		}
		located = append(located, found...)
	}
	switch {
	case located != nil:
		return located, nil
	case refused.Mismatches != nil:
		return nil, &refused
	}
	return nil, parseErr
}

// addresses reads --src_addr, --node and --port for one provider. With
// asHosts, a bare word is a host even if the provider has names of its own.
func (o *infoCommand) addresses(provider string, asHosts bool) (src, dest weft.Address, err error) {
	port := strings.TrimSpace(o.port)
	_, err = parsePort(cmp.Or(port, "0"))
	var destErr, srcErr error
	if o.node != "" {
		dest, destErr = joinAddress(provider, o.node, port, asHosts)
		port = ""
	}
	if o.source != "" || port != "" {
		src, srcErr = joinAddress(provider, o.source, port, asHosts)
	}
	return src, dest, cmp.Or(blame("port", err), blame("node", destErr), blame("src_addr", srcErr))
}

// providersOf returns the providers of GetInfo's results, each once.
func providersOf(infos []weft.Info) []string {
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Provider
	}
	return slices.Compact(names)
}
